# Generated from the types in crds/ by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobinstances.tranche.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: tranche.dev
  names:
    categories:
    - tranche
    kind: JobInstance
    plural: jobinstances
    singular: jobinstance
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          One run of a BatchJob for one set of identifying parameters. It owns the runner
          pods.
        properties:
          spec:
            description: Which job, and with which parameters.
            properties:
              abandon:
                description: "True gives the instance up for good: it stops, never restarts, and no longer counts as failed."
                nullable: true
                type: boolean
              job:
                description: The name of the BatchJob, in the same namespace.
                maxLength: 52
                minLength: 1
                type: string
              parameters:
                additionalProperties:
                  maxLength: 4096
                  type: string
                description: >-
                  The values of the job's parameters. Those left out have the value that the job
                  gives them.
                maxProperties: 100
                type: object
              restartToken:
                description: Any text. Changing it restarts this instance if it has failed.
                maxLength: 256
                nullable: true
                type: string
              run:
                description: Which run of this work it is. Default 1.
                format: uint32
                maximum: 1000000000.0
                minimum: 1.0
                nullable: true
                type: integer
              suspend:
                description: True stops the runner at the next chunk boundary; false resumes it.
                nullable: true
                type: boolean
            required:
            - job
            type: object
            x-kubernetes-validations:
            - fieldPath: .job
              message: "cannot be changed: create another JobInstance"
              rule: "has(self.job) ? has(oldSelf.job) && self.job == oldSelf.job : !has(oldSelf.job)"
            - fieldPath: .parameters
              message: "cannot be changed: create another JobInstance"
              rule: "has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)"
            - fieldPath: .run
              message: "cannot be changed: create another JobInstance"
              rule: "has(self.run) ? has(oldSelf.run) && self.run == oldSelf.run : !has(oldSelf.run)"
            - fieldPath: .abandon
              message: "cannot be taken back: create a JobInstance with a higher `run`"
              rule: "!(has(oldSelf.abandon) && oldSelf.abandon) || (has(self.abandon) && self.abandon)"
          status:
            description: >-
              The status of a JobInstance, or of a BatchJob, which shows the instance that is
              worst off, or else the latest.
            nullable: true
            properties:
              attempt:
                type: integer
                description: The number of the latest execution, from 1.
                format: uint32
                minimum: 0.0
              attention:
                description: "Of a BatchJob: the first 20 of those, the failed ones first. `kubectl tranche history --failed` lists all."
                items:
                  description: An instance or a scheduled time that is failed, stopped or late.
                  properties:
                    cause:
                      description: What happened, or what it waits for.
                      type: string
                    instance:
                      description: Its JobInstance, unless it has none yet.
                      nullable: true
                      type: string
                    lateSince:
                      description: When it was due, if it is late.
                      format: date-time
                      nullable: true
                      type: string
                    parameters:
                      additionalProperties:
                        type: string
                      description: The values of its identifying parameters.
                      type: object
                    phase:
                      description: Its phase.
                      enum:
                      - Idle
                      - Pending
                      - Running
                      - Stopping
                      - Stopped
                      - Completed
                      - Failed
                      - Abandoned
                      - Omitted
                      type: string
                    reason:
                      description: Why it is in this phase, in one word.
                      type: string
                    remedy:
                      description: What to do.
                      nullable: true
                      type: string
                    run:
                      description: Which run of that work it is.
                      format: uint32
                      minimum: 0.0
                      type: integer
                  required:
                  - cause
                  - phase
                  - reason
                  - run
                  type: object
                type: array
              attentionCount:
                description: "Of a BatchJob: how many of its instances and scheduled times are failed, stopped or late."
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
              cause:
                description: >-
                  The part of `message` that says what happened, if it has failed or there is a
                  remedy.
                nullable: true
                type: string
              conditions:
                description: >-
                  Complete, Failed and, with `dueWithin`, Late for `kubectl wait`; Ready,
                  Reconciling and Stalled for kstatus.
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              deleted:
                description: Rows that it has removed or closed.
                format: uint64
                minimum: 0.0
                type: integer
              dueTime:
                description: "Of a JobInstance: when it is late, unless it has completed."
                format: date-time
                nullable: true
                type: string
              endTime:
                description: "Of a JobInstance: when its latest execution ended, unless it waits for another."
                format: date-time
                nullable: true
                type: string
              executions:
                description: The latest executions, oldest first. Older ones are in the repository.
                items:
                  description: One attempt at an instance.
                  properties:
                    attempt:
                      description: Its number, from 1.
                      format: uint32
                      minimum: 0.0
                      type: integer
                    createTime:
                      description: When it was asked for.
                      format: date-time
                      nullable: true
                      type: string
                    endTime:
                      description: When it ended.
                      format: date-time
                      nullable: true
                      type: string
                    exitCode:
                      description: How it ended.
                      nullable: true
                      type: string
                    failures:
                      description: What made it fail.
                      items:
                        description: Why an execution failed.
                        properties:
                          message:
                            description: The step, the place, the cause and what to do next. It never quotes a record.
                            type: string
                          reason:
                            description: The cause in one word.
                            type: string
                          remedy:
                            description: The end of `message` that says what to do.
                            nullable: true
                            type: string
                        required:
                        - message
                        - reason
                        type: object
                      type: array
                    lastUpdated:
                      description: When its records last changed.
                      format: date-time
                      nullable: true
                      type: string
                    phase:
                      description: Its phase.
                      enum:
                      - Idle
                      - Pending
                      - Running
                      - Stopping
                      - Stopped
                      - Completed
                      - Failed
                      - Abandoned
                      - Omitted
                      type: string
                    startTime:
                      description: When its runner started.
                      format: date-time
                      nullable: true
                      type: string
                    steps:
                      description: The steps that ran in it, with the instance's totals as it left them.
                      items:
                        description: Where one step stands.
                        properties:
                          attempt:
                            description: The execution in which it last ran.
                            format: uint32
                            minimum: 0.0
                            nullable: true
                            type: integer
                          deleted:
                            description: Rows that it has removed or closed.
                            format: uint64
                            minimum: 0.0
                            type: integer
                          endTime:
                            description: When it ended.
                            format: date-time
                            nullable: true
                            type: string
                          exitCode:
                            description: How it ended.
                            nullable: true
                            type: string
                          filtered:
                            type: integer
                            description: Records that were left out on purpose.
                            format: uint64
                            minimum: 0.0
                          inserted:
                            description: Rows that `replace` has added.
                            format: uint64
                            minimum: 0.0
                            type: integer
                          name:
                            description: The step's name.
                            type: string
                          percent:
                            description: How much of its input is committed, in percent, where that is known.
                            format: uint8
                            maximum: 255.0
                            minimum: 0.0
                            nullable: true
                            type: integer
                          phase:
                            description: Its phase.
                            enum:
                            - Idle
                            - Pending
                            - Running
                            - Stopping
                            - Stopped
                            - Completed
                            - Failed
                            - Abandoned
                            - Omitted
                            type: string
                          read:
                            type: integer
                            description: Input records, good or bad.
                            format: uint64
                            minimum: 0.0
                          retries:
                            type: integer
                            description: Calls that were repeated after an error.
                            format: uint64
                            minimum: 0.0
                          skipped:
                            type: integer
                            description: Bad records that were set aside.
                            format: uint64
                            minimum: 0.0
                          startTime:
                            description: When it last started.
                            format: date-time
                            nullable: true
                            type: string
                          unchanged:
                            description: Rows that it has left as they were.
                            format: uint64
                            minimum: 0.0
                            type: integer
                          updated:
                            description: Rows that it has given other values, or a new version.
                            format: uint64
                            minimum: 0.0
                            type: integer
                          written:
                            type: integer
                            description: Records that a writer took.
                            format: uint64
                            minimum: 0.0
                        required:
                        - name
                        - phase
                        type: object
                      type: array
                  required:
                  - attempt
                  - phase
                  type: object
                type: array
              failedInstances:
                description: "Of a BatchJob: how many of its instances have failed, and are neither restarted nor abandoned."
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
              filtered:
                type: integer
                description: Records that were left out on purpose.
                format: uint64
                minimum: 0.0
              identity:
                description: "Of a JobInstance: which instance it is. Later edits of the job do not change that."
                nullable: true
                properties:
                  key:
                    description: Their digest, by which the repository knows the instance.
                    type: string
                  parameters:
                    additionalProperties:
                      type: string
                    description: The values of the identifying parameters.
                    type: object
                required:
                - key
                type: object
              inserted:
                description: Rows that `replace` has added.
                format: uint64
                minimum: 0.0
                type: integer
              instance:
                description: "Of a BatchJob: the JobInstance that it shows."
                nullable: true
                type: string
              lateInstances:
                description: "Of a BatchJob: how many of its instances and scheduled times are late."
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
              message:
                type: string
                description: What happened, and what to do next.
              observedGeneration:
                type: integer
                description: The generation of the spec that this status is about.
                format: int64
              phase:
                type: string
                description: Its phase.
                enum:
                - Idle
                - Pending
                - Running
                - Stopping
                - Stopped
                - Completed
                - Failed
                - Abandoned
                - Omitted
              progress:
                description: How much of that step's input is committed.
                nullable: true
                type: string
              read:
                type: integer
                description: Input records, good or bad.
                format: uint64
                minimum: 0.0
              reason:
                type: string
                description: Why it is in this phase, in one word.
              remedy:
                description: The part of `message` that says what to do.
                nullable: true
                type: string
              retries:
                type: integer
                description: Calls that were repeated after an error.
                format: uint64
                minimum: 0.0
              run:
                description: "Of a JobInstance: which run of its work it is."
                format: uint32
                minimum: 0.0
                nullable: true
                type: integer
              schedule:
                description: "Of a BatchJob: how far its schedule has come."
                nullable: true
                properties:
                  next:
                    description: The first scheduled time that has no instance yet.
                    format: date-time
                    nullable: true
                    type: string
                  nextValue:
                    description: >-
                      What that time puts in the schedule's parameter. After an edit, the schedule
                      goes on no later than at this value.
                    nullable: true
                    type: string
                  owed:
                    description: How many scheduled times have come, and wait for their JobInstance.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  since:
                    description: The `since` from which the earlier times were counted.
                    nullable: true
                    type: string
                type: object
              scheduledTime:
                description: "Of a JobInstance: the scheduled time whose work it does."
                format: date-time
                nullable: true
                type: string
              skipped:
                type: integer
                description: Bad records that were set aside.
                format: uint64
                minimum: 0.0
              step:
                description: The step that is running, or the last that ran.
                nullable: true
                type: string
              steps:
                type: array
                description: Every step.
                items:
                  description: Where one step stands.
                  properties:
                    attempt:
                      description: The execution in which it last ran.
                      format: uint32
                      minimum: 0.0
                      nullable: true
                      type: integer
                    deleted:
                      description: Rows that it has removed or closed.
                      format: uint64
                      minimum: 0.0
                      type: integer
                    endTime:
                      description: When it ended.
                      format: date-time
                      nullable: true
                      type: string
                    exitCode:
                      description: How it ended.
                      nullable: true
                      type: string
                    filtered:
                      type: integer
                      description: Records that were left out on purpose.
                      format: uint64
                      minimum: 0.0
                    inserted:
                      description: Rows that `replace` has added.
                      format: uint64
                      minimum: 0.0
                      type: integer
                    name:
                      description: The step's name.
                      type: string
                    percent:
                      description: How much of its input is committed, in percent, where that is known.
                      format: uint8
                      maximum: 255.0
                      minimum: 0.0
                      nullable: true
                      type: integer
                    phase:
                      description: Its phase.
                      enum:
                      - Idle
                      - Pending
                      - Running
                      - Stopping
                      - Stopped
                      - Completed
                      - Failed
                      - Abandoned
                      - Omitted
                      type: string
                    read:
                      type: integer
                      description: Input records, good or bad.
                      format: uint64
                      minimum: 0.0
                    retries:
                      type: integer
                      description: Calls that were repeated after an error.
                      format: uint64
                      minimum: 0.0
                    skipped:
                      type: integer
                      description: Bad records that were set aside.
                      format: uint64
                      minimum: 0.0
                    startTime:
                      description: When it last started.
                      format: date-time
                      nullable: true
                      type: string
                    unchanged:
                      description: Rows that it has left as they were.
                      format: uint64
                      minimum: 0.0
                      type: integer
                    updated:
                      description: Rows that it has given other values, or a new version.
                      format: uint64
                      minimum: 0.0
                      type: integer
                    written:
                      type: integer
                      description: Records that a writer took.
                      format: uint64
                      minimum: 0.0
                  required:
                  - name
                  - phase
                  type: object
              unchanged:
                description: Rows that it has left as they were.
                format: uint64
                minimum: 0.0
                type: integer
              undeliveredNotifications:
                description: "Of a BatchJob: the notifications that cannot be sent for now."
                nullable: true
                properties:
                  count:
                    description: How many wait.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  message:
                    description: Why, and what to do.
                    type: string
                required:
                - count
                - message
                type: object
              updated:
                description: Rows that it has given other values, or a new version.
                format: uint64
                minimum: 0.0
                type: integer
              waitingFor:
                description: What keeps a pending instance from getting a pod.
                items:
                  description: One thing that keeps an instance from starting.
                  properties:
                    kind:
                      description: >-
                        A job of `dependsOn`, an earlier JobInstance, the limit of this name, or the
                        time of an `autoRestart`.
                      enum:
                      - Job
                      - Instance
                      - Concurrency
                      - Semaphore
                      - MaxRunningPerNamespace
                      - MaxRunning
                      - Restart
                      type: string
                    name:
                      description: The name of the BatchJob, the JobInstance or the semaphore.
                      nullable: true
                      type: string
                    parameters:
                      additionalProperties:
                        type: string
                      description: "Of a job: the identifying parameters of the instance that must complete."
                      type: object
                    until:
                      description: "Of a restart: when it comes."
                      format: date-time
                      nullable: true
                      type: string
                  required:
                  - kind
                  type: object
                type: array
              written:
                type: integer
                description: Records that a writer took.
                format: uint64
                minimum: 0.0
            type: object
            default:
              observedGeneration: -1
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
        required:
        - spec
        title: JobInstance
        type: object
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Parameters
      type: string
      jsonPath: .spec.parameters
    - name: Run
      type: integer
      jsonPath: .status.run
    - name: Status
      type: string
      jsonPath: .status.phase
    - name: Step
      type: string
      jsonPath: .status.step
    - name: Progress
      type: string
      jsonPath: .status.progress
    - name: Read
      type: integer
      jsonPath: .status.read
    - name: Written
      type: integer
      jsonPath: .status.written
    - name: Skipped
      type: integer
      jsonPath: .status.skipped
    - name: Attempt
      type: integer
      jsonPath: .status.attempt
    - name: Ended
      type: date
      jsonPath: .status.endTime
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Reason
      type: string
      jsonPath: .status.reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
    selectableFields:
    - jsonPath: .spec.job
    - jsonPath: .status.phase
    - jsonPath: .status.reason
