# promtool's unit tests of the chart's alerts. Time starts at 0, and series have a sample every minute.
rule_files: [alerts.yaml]
tests:
  - name: a failure fires once through a change of leader, also behind a later success, and ends with its restart
    interval: 1m
    input_series:
      - {series: 'tranche_job_failed_instances{namespace="ns", job_name="daily", pod="a"}', values: 0 0 1 1 1 stale}
      - {series: 'tranche_job_failed_instances{namespace="ns", job_name="daily", pod="b"}', values: _x6 1 1 1 0x9}
      - {series: 'tranche_job_phase{namespace="ns", job_name="daily", phase="Completed"}', values: 1x20}
      - {series: 'tranche_job_failed_instances{namespace="ns", job_name="invalid"}', values: 0x20}
      - {series: 'tranche_job_phase{namespace="ns", job_name="invalid", phase="Failed"}', values: _x15 1x5}
    alert_rule_test:
      - {alertname: TrancheJobFailed, eval_time: 1m}
      - alertname: TrancheJobFailed
        eval_time: 5m
        exp_alerts: &daily
          - exp_labels: {namespace: ns, job_name: daily, severity: critical}
            exp_annotations:
              summary: ns/daily has failed, and waits for a person.
              description: "The day, the cause and the remedy: kubectl tranche history daily -n ns --failed"
      - {alertname: TrancheJobFailed, eval_time: 6m, exp_alerts: *daily}
      - {alertname: TrancheJobFailed, eval_time: 10m}
      - alertname: TrancheJobFailed
        eval_time: 16m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: invalid, severity: critical}
            exp_annotations:
              summary: ns/invalid has failed, and waits for a person.
              description: "The day, the cause and the remedy: kubectl tranche history invalid -n ns --failed"

  - name: a late day fires until it has completed
    interval: 1m
    input_series:
      - {series: 'tranche_job_late_instances{namespace="ns", job_name="daily"}', values: 0 0 1 2 1 0x5}
    alert_rule_test:
      - {alertname: TrancheJobLate, eval_time: 1m}
      - alertname: TrancheJobLate
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: daily, severity: critical}
            exp_annotations:
              summary: ns/daily has scheduled work that is past its due time.
              description: "The day, the cause and the remedy: kubectl tranche history daily -n ns --failed"
      - {alertname: TrancheJobLate, eval_time: 5m}

  - name: a stopped day and a suspended schedule that owes a time fire after an hour, and other stops never
    interval: 1m
    input_series:
      - {series: 'tranche_job_suspended{namespace="ns", job_name="owing"}', values: 1x90}
      - {series: 'tranche_job_owed_times{namespace="ns", job_name="owing"}', values: 1x90}
      - {series: 'tranche_job_suspended{namespace="ns", job_name="resting"}', values: 1x90}
      - {series: 'tranche_job_owed_times{namespace="ns", job_name="resting"}', values: 0x90}
      - {series: 'tranche_job_phase{namespace="ns", job_name="resting", phase="Stopped"}', values: 1x90}
      - {series: 'tranche_job_suspended{namespace="ns", job_name="backfill"}', values: 0x90}
      - {series: 'tranche_job_owed_times{namespace="ns", job_name="backfill"}', values: 9x90}
      - {series: 'tranche_job_owed_times{namespace="ns", job_name="day"}', values: 0x90}
      - {series: 'tranche_job_phase{namespace="ns", job_name="day", phase="Stopped"}', values: 1x90}
      - {series: 'tranche_job_instances{namespace="ns", job_name="day", phase="Stopped", reason="Suspended"}', values: 1x90}
      - {series: 'tranche_job_phase{namespace="ns", job_name="manual", phase="Stopped"}', values: 1x90}
      - {series: 'tranche_job_instances{namespace="ns", job_name="manual", phase="Stopped", reason="Paused"}', values: 1x90}
    alert_rule_test:
      - {alertname: TrancheJobStopped, eval_time: 59m}
      - alertname: TrancheJobStopped
        eval_time: 61m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: owing, severity: warning}
            exp_annotations:
              summary: ns/owing has scheduled work that is stopped, and waits for a person.
              description: "The day, the cause and the remedy: kubectl tranche history owing -n ns"
          - exp_labels: {namespace: ns, job_name: day, severity: warning}
            exp_annotations:
              summary: ns/day has scheduled work that is stopped, and waits for a person.
              description: "The day, the cause and the remedy: kubectl tranche history day -n ns"

  - name: a job is stalled when it stands still, not when it is long or has just ended
    interval: 1m
    input_series:
      - {series: 'tranche_job_last_progress_timestamp_seconds{namespace="ns", job_name="stuck"}', values: 0x60}
      - {series: 'tranche_job_last_progress_timestamp_seconds{namespace="ns", job_name="long"}', values: 0+60x60}
      - {series: 'tranche_job_last_progress_timestamp_seconds{namespace="ns", job_name="ended"}', values: 0x30 stale}
    alert_rule_test:
      - {alertname: TrancheJobStalled, eval_time: 32m}
      - alertname: TrancheJobStalled
        eval_time: 35m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: stuck, severity: warning}
            exp_annotations:
              summary: ns/stuck has made no progress for 35m 0s.
              description: "The day, the step and what to look for: kubectl tranche history stuck -n ns"

  - name: only a scheduled job is overdue, when its time gets no instance or that does not finish
    interval: 1m
    input_series:
      - {series: 'tranche_job_next_schedule_timestamp_seconds{namespace="ns", job_name="unstarted"}', values: 0x90}
      - {series: 'tranche_job_next_schedule_timestamp_seconds{namespace="ns", job_name="slow"}', values: 86400x90}
      - {series: 'tranche_job_oldest_active_timestamp_seconds{namespace="ns", job_name="slow"}', values: 0x90}
      - {series: 'tranche_job_next_schedule_timestamp_seconds{namespace="ns", job_name="punctual"}', values: 60+60x90}
      - {series: 'tranche_job_oldest_active_timestamp_seconds{namespace="ns", job_name="punctual"}', values: 0+60x90}
      - {series: 'tranche_job_oldest_active_timestamp_seconds{namespace="ns", job_name="unscheduled"}', values: 0x90}
    alert_rule_test:
      - {alertname: TrancheJobOverdue, eval_time: 60m}
      - alertname: TrancheJobOverdue
        eval_time: 70m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: unstarted, severity: warning}
            exp_annotations:
              summary: ns/unstarted has had scheduled work unfinished for 1h 10m 0s.
              description: "The day and what it waits for: kubectl tranche history unstarted -n ns"
          - exp_labels: {namespace: ns, job_name: slow, severity: warning}
            exp_annotations:
              summary: ns/slow has had scheduled work unfinished for 1h 10m 0s.
              description: "The day and what it waits for: kubectl tranche history slow -n ns"

  - name: the very first skip after retries fires, for an hour
    interval: 1m
    input_series:
      - series: 'tranche_job_last_exhausted_skip_timestamp_seconds{namespace="ns", job_name="fees"}'
        values: _x5 300x90
    alert_rule_test:
      - {alertname: TrancheSkipsAfterRetries, eval_time: 4m}
      - alertname: TrancheSkipsAfterRetries
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: ns, job_name: fees, severity: warning}
            exp_annotations:
              summary: ns/fees has skipped records whose retries ran out.
              description: >-
                They may be sound records, lost to an outage.
                The day, the cause and the remedy: kubectl tranche history fees -n ns --skipped
      - {alertname: TrancheSkipsAfterRetries, eval_time: 66m}

  - name: a standby alone is no leader, and a short outage of the repository is borne
    interval: 1m
    input_series:
      - {series: 'tranche_operator_leader{pod="a"}', values: 1x20 stale}
      - {series: 'tranche_operator_leader{pod="b"}', values: 0x40}
      - {series: 'tranche_repository_reachable{pod="a"}', values: 1 0 0 1 1 0x15 stale}
    alert_rule_test:
      - {alertname: TrancheRepositoryUnreachable, eval_time: 7m}
      - alertname: TrancheRepositoryUnreachable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Tranche's repository does not answer, so every job waits.
              description: >-
                The cause: kubectl -n tranche-system logs deploy/tranche-operator.
                A tenant's jobs that wait, and since which time: kubectl get batchjobs -o wide
      - {alertname: TrancheNoLeader, eval_time: 24m}
      - alertname: TrancheNoLeader
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No Tranche operator leads, so no job starts and no other alert can fire.
              description: >-
                The cause: kubectl -n tranche-system logs deploy/tranche-operator.
                A tenant's jobs that wait, and since which time: kubectl get batchjobs -o wide
