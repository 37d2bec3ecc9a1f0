{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
{{- $job := "{{ $labels.namespace }}/{{ $labels.job_name }}" }}
{{- $history := "kubectl tranche history {{ $labels.job_name }} -n {{ $labels.namespace }}" }}
{{- $since := "{{ $value | humanizeDuration }}" }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: tranche
  namespace: {{ $.Release.Namespace }}
  labels: {{- merge dict .labels (include "tranche.labels" (list $ "metrics") | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    # Each rule looks two minutes back and drops the replica's labels, so that a change of leader neither ends an alert
    # nor starts another. A rule on an age then waits for longer than that.
    - name: tranche
      rules:
        - alert: TrancheJobFailed
          expr: >-
            max by (namespace, job_name) (last_over_time(tranche_job_failed_instances[2m])) > 0
            or max by (namespace, job_name) (last_over_time(tranche_job_phase{phase="Failed"}[2m]))
          labels: {severity: critical}
          annotations:
            summary: "{{ $job }} has failed, and waits for a person."
            description: "The day, the cause and the remedy: {{ $history }} --failed"
        - alert: TrancheJobLate
          expr: max by (namespace, job_name) (last_over_time(tranche_job_late_instances[2m])) > 0
          labels: {severity: critical}
          annotations:
            summary: "{{ $job }} has scheduled work that is past its due time."
            description: "The day, the cause and the remedy: {{ $history }} --failed"
        - alert: TrancheJobStopped
          expr: >-
            max by (namespace, job_name) (last_over_time(tranche_job_owed_times[2m])) > 0
            and on (namespace, job_name) last_over_time(tranche_job_suspended[2m]) == 1
            or max by (namespace, job_name) (last_over_time(tranche_job_phase{phase="Stopped"}[2m]))
            and on (namespace, job_name) last_over_time(tranche_job_instances{phase="Stopped"}[2m])
            and on (namespace, job_name) last_over_time(tranche_job_owed_times[2m])
          for: {{ int .overdueAfterSeconds }}s
          labels: {severity: warning}
          annotations:
            summary: "{{ $job }} has scheduled work that is stopped, and waits for a person."
            description: "The day, the cause and the remedy: {{ $history }}"
        - alert: TrancheJobStalled
          expr: >-
            time() - max by (namespace, job_name) (last_over_time(tranche_job_last_progress_timestamp_seconds[2m]))
            > {{ int .stalledAfterSeconds }}
          for: 3m
          labels: {severity: warning}
          annotations:
            summary: "{{ $job }} has made no progress for {{ $since }}."
            description: "The day, the step and what to look for: {{ $history }}"
        - alert: TrancheJobOverdue
          expr: >-
            time() - (
              max by (namespace, job_name) (last_over_time(tranche_job_oldest_active_timestamp_seconds[2m]))
              and on (namespace, job_name) last_over_time(tranche_job_next_schedule_timestamp_seconds[2m])
              or max by (namespace, job_name) (last_over_time(tranche_job_next_schedule_timestamp_seconds[2m]))
            ) > {{ int .overdueAfterSeconds }}
          for: 3m
          labels: {severity: warning}
          annotations:
            summary: "{{ $job }} has had scheduled work unfinished for {{ $since }}."
            description: "The day and what it waits for: {{ $history }}"
        # A time, not `increase`, which cannot see the first skip of a class.
        - alert: TrancheSkipsAfterRetries
          expr: >-
            time() - max by (namespace, job_name) (last_over_time(tranche_job_last_exhausted_skip_timestamp_seconds[2m]))
            < 3600
          labels: {severity: warning}
          annotations:
            summary: "{{ $job }} has skipped records whose retries ran out."
            description: "They may be sound records, lost to an outage. The day, the cause and the remedy: {{ $history }} --skipped"
        - alert: TrancheNoLeader
          expr: absent(tranche_operator_leader == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Tranche operator leads, so no job starts and no other alert can fire.
            description: >-
              The cause: kubectl -n {{ $.Release.Namespace }} logs deploy/tranche-operator.
              A tenant's jobs that wait, and since which time: kubectl get batchjobs -o wide
        - alert: TrancheRepositoryUnreachable
          expr: max(last_over_time(tranche_repository_reachable[2m])) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Tranche's repository does not answer, so every job waits.
            description: >-
              The cause: kubectl -n {{ $.Release.Namespace }} logs deploy/tranche-operator.
              A tenant's jobs that wait, and since which time: kubectl get batchjobs -o wide
{{- end }}
{{- end }}
