# For your repository, as .github/workflows/collcheck.yml. Set the variable COLLCHECK_URL to collcheck's git URL, and
# put your own sources and entries in the call of ci/collcheck.
name: collcheck

on:
  push:
  pull_request:
  schedule:
    - cron: "0 3 * * *"

jobs:
  collcheck:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      COLLCHECK_URL: ${{ vars.COLLCHECK_URL }}
      # A commit always gets the same cases. A night gets new ones, from a seed that its shards share.
      SEED: ${{ github.event_name == 'schedule' && github.run_id || 1 }}
      CASES: ${{ github.event_name == 'schedule' && 200000 || 4000 }}
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - run: apt-get update && apt-get install --yes git
      - uses: actions/checkout@v4
      - run: git clone --depth 1 "$COLLCHECK_URL" /opt/collcheck
      - run: >
          /opt/collcheck/ci/collcheck run --source src/my_reduce.c --entry reduce=my_reduce
          --seed "$SEED" --cases "$CASES" --shard "$SHARD" --junit collcheck.xml --html collcheck.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: collcheck-${{ matrix.shard }}
          path: |
            collcheck.xml
            collcheck.html
