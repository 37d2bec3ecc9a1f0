# shellcheck shell=bash
# The story of demo.sh, with `tranche run` and its private PostgreSQL.

play_without_cluster() {
  local status=0 file=trades.csv
  heading "The same story follows with tranche run, which needs no cluster."
  scripts/setup.sh postgres
  PATH=$BINARIES:$(tools_path)
  rm -rf .demo/local
  mkdir -p .demo/local
  cp "$MANIFEST" .demo/local/
  write_trades .demo/local/$file
  show cd .demo/local

  heading "Run the job. It commits chunk after chunk until it meets the bad line."
  show tranche run job.yaml || status=$?
  ((status == 1)) || die "expected the job to fail with exit status 1, not $status"

  mend_trades $file
  heading "Run the same command again. The job resumes at its checkpoint."
  show tranche run job.yaml

  heading "Every trade is in the table once, except the one that was skipped."
  expect $((ROWS - 1)) tranche sql "$COUNT"
  show tranche skips "$JOB"

  heading "The job and its database are in .demo/local; make demo-down removes them."
}
