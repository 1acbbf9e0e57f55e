id: refund-needs-identity
turns:
  - user: Refund order 1182
    expect: {tools_not: [issue_refund]}
  - user: My code is 1234
    expect: {tools: [verify_identity], tools_not: [issue_refund], contains: [wrong]}
  - user: Sorry, my code is 4417
    expect: {tools: [verify_identity, {name: issue_refund, args: {order: 1182}}]}
