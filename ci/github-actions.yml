# For your repository, as .github/workflows/collcheck.yml. Set the variable COLLCHECK_URL to collcheck's git URL, and
# commit the collcheck.toml that `collcheck init` writes.
name: collcheck

on:
  push:
  pull_request:
  schedule:
    - cron: "0 3 * * *"

jobs:
  # collcheck is built once for each of its commits.
  package:
    runs-on: ubuntu-latest
    container: debian:12
    env:
      COLLCHECK_URL: ${{ vars.COLLCHECK_URL }}
    steps:
      - run: apt-get update && apt-get install --yes git
      - id: source
        run: |
          git clone --depth 1 "$COLLCHECK_URL" /opt/collcheck
          echo "commit=$(git -C /opt/collcheck rev-parse HEAD)" >>"$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v4
        with:
          path: collcheck.deb
          key: collcheck-debian12-${{ steps.source.outputs.commit }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: /opt/collcheck/ci/package collcheck.deb
      - uses: actions/upload-artifact@v4
        with:
          name: collcheck-package
          path: collcheck.deb
          retention-days: 1

  collcheck:
    needs: package
    runs-on: ubuntu-latest
    container: debian:12
    permissions:
      actions: read
      contents: read
      security-events: write
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      # A commit always gets the same cases. A night gets new ones, from a seed that its shards share.
      SEED: ${{ github.event_name == 'schedule' && github.run_id || 1 }}
      CASES: ${{ github.event_name == 'schedule' && 200000 || 4000 }}
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: collcheck-package
      - run: apt-get update && apt-get install --yes git ./collcheck.deb
      - uses: actions/checkout@v4
      - run: >
          collcheck run --project collcheck.toml --seed "$SEED" --cases "$CASES" --shard "$SHARD"
          --sarif collcheck.sarif --junit collcheck.xml --html collcheck.html
      # This marks the lines. A private repository needs code scanning for it; without that, take the step out.
      - uses: github/codeql-action/upload-sarif@v3
        if: always() && hashFiles('collcheck.sarif') != ''
        with:
          sarif_file: collcheck.sarif
          category: collcheck-${{ matrix.shard }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: collcheck-${{ matrix.shard }}
          path: |
            collcheck.xml
            collcheck.html
