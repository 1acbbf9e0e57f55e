# Releases the version in gate_action/__init__.py. The tags point at one commit beyond main, in which
# action.yml names the published image, so that users' jobs pull it and do not build it.
name: Release

on: workflow_dispatch

permissions: {}

concurrency: release

jobs:
  ci:
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint does not know `$/`.
    permissions:
      contents: read
      pull-requests: write # The example's comment.
      statuses: write # The example's status.

  publish:
    name: Publish
    needs: ci
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # The tags and the release.
      packages: write # The image.
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - id: version
        name: Read the version, which must be new
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=$(python3 -c 'import gate_action; print(gate_action.__version__)')
          if gh release view "v$version" >/dev/null 2>&1; then
            echo "::error::v$version is already released. Raise __version__ first."
            exit 1
          fi
          echo "number=$version" >>"$GITHUB_OUTPUT"
      - name: Publish the image and pin action.yml to it
        env:
          GH_TOKEN: ${{ github.token }}
          VERSION: ${{ steps.version.outputs.number }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          sudo apt-get update -qq
          sudo apt-get install -qq qemu-user-static
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx create --use
          docker buildx build --platform linux/amd64,linux/arm64 --push \
            --tag "$image:$VERSION" --tag "$image:${VERSION%%.*}" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          .ci/pin-image "$image@$(jq -r '."containerimage.digest"' "$RUNNER_TEMP/image.json")"
      - name: Tag and release
        env:
          GH_TOKEN: ${{ github.token }}
          VERSION: ${{ steps.version.outputs.number }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git commit --message "Release $VERSION" action.yml
          gh auth setup-git
          git push --atomic origin "HEAD:refs/tags/v$VERSION" "+HEAD:refs/tags/v${VERSION%%.*}"
          gh release create "v$VERSION" --verify-tag --generate-notes
