"""The pure parts: the diff, the span tree and the plots."""

from hypothesis import given
from hypothesis import strategies as st

from gate_action.model.attempt import SpanOutline
from gate_action.reports.html.diff import MAX_TOKENS, diff
from gate_action.reports.html.plot import HEIGHT, WIDTH, Sample, plots
from gate_action.reports.html.spans import span_rows

texts = st.text("ab 1.\n日本", max_size=30)
names = st.sampled_from("abcde")
times = st.floats(-1e6, 1e12)
spans = st.builds(SpanOutline, names, names, st.just("tool"), times, times, st.none() | names)
figures = st.none() | st.floats(0, 1e9)


def changes(expected, got):
    return [[piece.text for piece in side if piece.changed] for side in diff(expected, got)]


@given(texts, texts)
def test_a_diff_keeps_both_texts_and_leaves_unmarked_only_what_they_share(expected, got):
    sides = diff(expected, got)
    assert ["".join(piece.text for piece in side) for side in sides] == [expected, got]
    left, right = ("".join(piece.text for piece in side if not piece.changed) for side in sides)
    assert left == right
    assert any(changes(expected, got)) == (expected != got)


def test_a_diff_marks_whole_numbers_phrases_and_single_ideographs():
    assert changes("Fee 0.90%, no exit", "Fee 0.95%, a small exit") == [
        ["0.90", "no"],
        ["0.95", "a small"],
    ]
    assert changes("手数料は無料です", "手数料は有料です") == [["無"], ["有"]]
    assert changes("yes", "yes ") == [[], [" "]]
    long = "word " * MAX_TOKENS
    assert changes(f"{long}a {long}", f"{long}b {long}") == [["a"], ["b"]]


@given(st.lists(spans, max_size=8))
def test_every_span_is_drawn_once_and_inside_the_axis(given_spans):
    rows = span_rows(given_spans, 100)
    assert sorted(id(row.span) for row in rows) == sorted(map(id, given_spans))
    assert all(row.left >= 0 and 0 < row.width <= 100.01 - row.left for row in rows)


def test_children_follow_their_parent_in_order_of_start_at_any_depth():
    made = [("late", 50, "root"), ("inner", 20, "early"), ("early", 10, "root"), ("root", 0, None)]
    tree = [SpanOutline(name, name, "tool", start, 50, parent) for name, start, parent in made]
    drawn = [(row.span.id, row.depth, row.left) for row in span_rows(tree, 9)]
    assert drawn == [("root", 0, 0), ("early", 1, 10), ("inner", 2, 20), ("late", 1, 50)]
    chain = [SpanOutline(str(n), "", "tool", n, 1, str(n - 1)) for n in range(5000)]
    assert span_rows(chain, 3000)[-1].depth == 2999


@given(st.lists(st.builds(Sample, st.just(0), st.just("PASS"), figures, figures, figures)))
def test_a_plot_has_a_point_for_each_known_value_and_higher_is_up(samples):
    points = plots(samples)[1].points
    assert [point.sample for point in points] == [s for s in samples if s.latency is not None]
    assert all(0 < point.x < WIDTH and 0 < point.y < HEIGHT for point in points)
    heights = [point.y for point in sorted(points, key=lambda point: point.sample.latency)]
    assert heights == sorted(heights, reverse=True)
