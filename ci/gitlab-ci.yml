# For your repository's .gitlab-ci.yml. Set the variable COLLCHECK_URL to collcheck's git URL, add a nightly pipeline
# schedule, and commit the collcheck.toml that `collcheck init` writes.

# collcheck is built once for each of its commits.
collcheck-package:
  stage: build
  image: debian:12
  cache:
    key: collcheck-debian12
    paths: [.collcheck/]
  script:
    - apt-get update && apt-get install --yes git
    - git clone --depth 1 "$COLLCHECK_URL" /opt/collcheck
    - package=.collcheck/$(git -C /opt/collcheck rev-parse HEAD).deb
    - if [ ! -e "$package" ]; then rm -rf .collcheck && mkdir .collcheck && /opt/collcheck/ci/package "$package"; fi
    - cp "$package" collcheck.deb
  artifacts:
    paths: [collcheck.deb]
    expire_in: 1 day

collcheck:
  stage: test
  needs: [collcheck-package]
  image: debian:12
  parallel: 4
  rules:
    # A night gets new cases, from a seed that its shards share. A commit always gets the same ones.
    - if: $CI_PIPELINE_SOURCE == "schedule"
      variables:
        SEED: $CI_PIPELINE_ID
        CASES: "200000"
    - when: on_success
  variables:
    SEED: "1"
    CASES: "4000"
  script:
    - apt-get update && apt-get install --yes ./collcheck.deb
    - >
      collcheck run --project collcheck.toml --seed "$SEED" --cases "$CASES" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --sarif collcheck.sarif --junit collcheck.xml --html collcheck.html
  artifacts:
    when: always
    paths: [collcheck.html, collcheck.sarif]
    reports:
      junit: collcheck.xml
