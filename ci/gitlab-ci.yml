# For your repository's .gitlab-ci.yml. Set the variable COLLCHECK_URL to collcheck's git URL, add a nightly pipeline
# schedule, and put your own sources and entries in the call of ci/collcheck.
collcheck:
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
    - apt-get update && apt-get install --yes git
    - git clone --depth 1 "$COLLCHECK_URL" /opt/collcheck
    - >
      /opt/collcheck/ci/collcheck run --source src/my_reduce.c --entry reduce=my_reduce
      --seed "$SEED" --cases "$CASES" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --junit collcheck.xml --html collcheck.html
  artifacts:
    when: always
    paths: [collcheck.html]
    reports:
      junit: collcheck.xml
