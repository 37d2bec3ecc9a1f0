# Generated from the types in crds/ by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: batchjobs.tranche.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: tranche.dev
  names:
    categories:
    - tranche
    kind: BatchJob
    plural: batchjobs
    singular: batchjob
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A restartable batch job. It runs when it is applied; applying it again restarts
          it where it failed.
        properties:
          spec:
            description: What to run, and with which parameters.
            properties:
              activeDeadlineSeconds:
                description: How long one execution may run before it fails. What it has committed is kept.
                format: uint32
                maximum: 1000000000.0
                minimum: 1.0
                nullable: true
                type: integer
              autoRestart:
                description: >-
                  Restarts an instance that has failed for one of these reasons, such as a file
                  that is late.
                nullable: true
                properties:
                  every:
                    description: How long after a failure the restart comes. Default 10m.
                    maxLength: 32
                    nullable: true
                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                    title: Duration
                    type: string
                  limit:
                    description: >-
                      How many restarts there are before it stays failed. A person's restart starts
                      the count again. Default 6.
                    format: uint32
                    maximum: 1000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  reasons:
                    description: The values of `status.reason` to restart after.
                    items:
                      enum:
                      - InputMissing
                      - InputEmpty
                      - InputUnreadable
                      - BadRecord
                      - SkipLimitExceeded
                      - AssertionFailed
                      - TooFewRows
                      - RetriesExhausted
                      - ConnectionFailed
                      - SqlError
                      - TargetMismatch
                      - OutputFailed
                      - KeyUnusable
                      - ProgramFailed
                      - DeadlineExceeded
                      - PendingTimeout
                      - BackoffLimitExceeded
                      - InternalError
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                required:
                - reasons
                type: object
              backoffLimit:
                description: >-
                  How many times in a row a lost runner is replaced without a commit in between.
                  Default 3.
                format: uint32
                maximum: 1000.0
                minimum: 0.0
                nullable: true
                type: integer
              concurrency:
                description: >-
                  How many of the job's instances may run at once. The others wait, oldest first.
                  Default 1.
                format: uint32
                maximum: 1000.0
                minimum: 1.0
                nullable: true
                type: integer
              connections:
                description: >-
                  The databases and SFTP servers that steps use. Without a database, they use the
                  namespace's own schema in the repository.
                items:
                  description: A PostgreSQL database or an SFTP server.
                  properties:
                    name:
                      description: >-
                        The name by which steps refer to it, and by which `tranche run --connection
                        NAME=URL` binds a database.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                      type: string
                    secretKeyRef:
                      description: >-
                        The Secret that holds a database's URL. The kubelet reads it; the operator
                        never does.
                      nullable: true
                      properties:
                        key:
                          description: The key in it.
                          maxLength: 253
                          minLength: 1
                          type: string
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    sftp:
                      description: An SFTP server, whose files are at `sftp://NAME/PATH`.
                      nullable: true
                      properties:
                        host:
                          description: Its name or address.
                          maxLength: 253
                          minLength: 1
                          type: string
                        hostKey:
                          description: >-
                            The server's public keys, as in `known_hosts`. Without the right one, the job
                            fails and shows the key offered.
                          maxLength: 16384
                          nullable: true
                          type: string
                        passphrase:
                          description: The passphrase of `privateKey`.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: The Secret that holds it.
                              properties:
                                key:
                                  description: The key in it.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        password:
                          description: >-
                            The account's password, in place of `privateKey`, or beside it if the server
                            wants both.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: The Secret that holds it.
                              properties:
                                key:
                                  description: The key in it.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        port:
                          description: Default 22.
                          format: uint16
                          maximum: 65535.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        privateKey:
                          description: Your RSA, Ed25519 or ECDSA key.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: The Secret that holds it.
                              properties:
                                key:
                                  description: The key in it.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: The Secret's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        rename:
                          description: >-
                            False if the server forbids renames. A file is then uploaded under its own
                            name. Default true.
                          nullable: true
                          type: boolean
                        user:
                          description: The account to log in to.
                          maxLength: 256
                          minLength: 1
                          type: string
                      required:
                      - host
                      - user
                      type: object
                      x-kubernetes-validations:
                      - message: passphrase needs privateKey
                        rule: "!has(self.passphrase) || has(self.privateKey)"
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of secretKeyRef, sftp
                    rule: "(has(self.secretKeyRef) ? 1 : 0) + (has(self.sftp) ? 1 : 0) == 1"
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              deliveries:
                additionalProperties:
                  description: What a person has found out about an outgoing file.
                  enum:
                  - Arrived
                  - SendAgain
                  type: string
                description: >-
                  Your answer to each `DeliveryUncertain`, under the id that its message gives.
                  An answer is used once.
                maxProperties: 100
                type: object
              dependsOn:
                description: >-
                  The instances of other jobs that must have completed before one of this job
                  starts.
                items:
                  description: An instance of a job in the same namespace that must have completed first.
                  properties:
                    job:
                      description: The name of its BatchJob.
                      maxLength: 52
                      minLength: 1
                      pattern: ^[a-z0-9][a-z0-9.-]*$
                      type: string
                    parameters:
                      additionalProperties:
                        maxLength: 4096
                        type: string
                      description: >-
                        An expression for each of its identifying parameters, such as `params.day`.
                        Those left out have that job's values.
                      maxProperties: 100
                      type: object
                  required:
                  - job
                  type: object
                maxItems: 32
                type: array
              finally:
                description: >-
                  Steps that run in order at the end of every execution, whatever its end. They
                  see `job.phase` and `job.message`.
                items:
                  description: "One step: a chunk step, which has a `reader`, or else `sql`, `command`, `wait`, `move` or `pause`."
                  properties:
                    after:
                      description: As in spec.steps.
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 200
                      nullable: true
                      type: array
                    allowStartIfComplete:
                      description: As in spec.steps.
                      nullable: true
                      type: boolean
                    assert:
                      description: As in spec.steps.
                      items:
                        description: As in spec.steps.
                        properties:
                          message:
                            description: As in spec.steps.
                            nullable: true
                            type: string
                          rule:
                            description: As in spec.steps.
                            type: string
                        required:
                        - rule
                        type: object
                      maxItems: 64
                      type: array
                    atomic:
                      description: As in spec.steps.
                      nullable: true
                      type: boolean
                    chunkSize:
                      description: As in spec.steps.
                      format: uint32
                      maximum: 10000000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    command:
                      description: As in spec.steps.
                      items:
                        type: string
                      maxItems: 256
                      minItems: 1
                      nullable: true
                      type: array
                    continueOnFailure:
                      description: As in spec.steps.
                      nullable: true
                      type: boolean
                    exitCodes:
                      description: As in spec.steps.
                      items:
                        description: As in spec.steps.
                        properties:
                          code:
                            description: As in spec.steps.
                            maxLength: 128
                            minLength: 1
                            pattern: ^[^\x00-\x1f*?]+$
                            type: string
                          if:
                            description: As in spec.steps.
                            type: string
                        required:
                        - code
                        - if
                        type: object
                      maxItems: 32
                      type: array
                    if:
                      description: As in spec.steps.
                      nullable: true
                      type: string
                    logOutput:
                      description: As in spec.steps.
                      nullable: true
                      type: boolean
                    move:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        from:
                          description: As in spec.steps.
                          minLength: 1
                          type: string
                        strict:
                          description: As in spec.steps.
                          nullable: true
                          type: boolean
                        to:
                          description: As in spec.steps.
                          minLength: 1
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    name:
                      description: As in spec.steps.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                      type: string
                    onEmpty:
                      description: As in spec.steps.
                      enum:
                      - Complete
                      - Fail
                      - null
                      nullable: true
                      type: string
                    partition:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        count:
                          description: As in spec.steps.
                          format: uint32
                          maximum: 256.0
                          minimum: 1.0
                          type: integer
                        pods:
                          description: As in spec.steps.
                          format: uint32
                          maximum: 64.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                      required:
                      - count
                      type: object
                    pause:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        message:
                          description: As in spec.steps.
                          maxLength: 1024
                          nullable: true
                          type: string
                      type: object
                    processors:
                      description: As in spec.steps.
                      items:
                        description: As in spec.steps.
                        properties:
                          custom:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              config:
                                description: As in spec.steps.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              name:
                                description: As in spec.steps.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          exec:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              command:
                                description: As in spec.steps.
                                items:
                                  type: string
                                maxItems: 256
                                minItems: 1
                                type: array
                              rate:
                                description: As in spec.steps.
                                format: double
                                maximum: 1000000.0
                                minimum: 0.001
                                nullable: true
                                type: number
                              timeout:
                                description: As in spec.steps.
                                maxLength: 32
                                nullable: true
                                pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                title: Duration
                                type: string
                            required:
                            - command
                            type: object
                          filter:
                            description: As in spec.steps.
                            nullable: true
                            type: string
                          lookup:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              allowNoRows:
                                description: As in spec.steps.
                                nullable: true
                                type: boolean
                              args:
                                description: As in spec.steps.
                                items:
                                  type: string
                                maxItems: 1000
                                type: array
                              connection:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              query:
                                description: As in spec.steps.
                                minLength: 1
                                type: string
                            required:
                            - query
                            type: object
                          set:
                            additionalProperties:
                              type: string
                            description: As in spec.steps.
                            maxProperties: 1024
                            minProperties: 1
                            nullable: true
                            type: object
                          unset:
                            description: As in spec.steps.
                            items:
                              type: string
                            maxItems: 1024
                            minItems: 1
                            nullable: true
                            type: array
                          validate:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              message:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              rule:
                                description: As in spec.steps.
                                type: string
                            required:
                            - rule
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of filter, validate, set, unset, lookup, exec, custom
                          rule: "(has(self.filter) ? 1 : 0) + (has(self.validate) ? 1 : 0) + (has(self.set) ? 1 : 0) + (has(self.unset) ? 1 : 0) + (has(self.lookup) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      maxItems: 64
                      type: array
                    reader:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        custom:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            config:
                              description: As in spec.steps.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: As in spec.steps.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        exec:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            command:
                              description: As in spec.steps.
                              items:
                                type: string
                              maxItems: 256
                              minItems: 1
                              type: array
                            rate:
                              description: As in spec.steps.
                              format: double
                              maximum: 1000000.0
                              minimum: 0.001
                              nullable: true
                              type: number
                            timeout:
                              description: As in spec.steps.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                          required:
                          - command
                          type: object
                        file:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            cobol:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                copybook:
                                  description: As in spec.steps.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                copybookFile:
                                  description: As in spec.steps.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                floats:
                                  description: As in spec.steps.
                                  enum:
                                  - Ibm
                                  - Ieee
                                  - null
                                  nullable: true
                                  type: string
                                framing:
                                  description: As in spec.steps.
                                  enum:
                                  - Fixed
                                  - Lines
                                  - Rdw
                                  - RdwLittleEndian
                                  - null
                                  nullable: true
                                  type: string
                                odoSlide:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: boolean
                                when:
                                  additionalProperties:
                                    type: string
                                  description: As in spec.steps.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: needs exactly one of copybook, copybookFile
                                rule: "(has(self.copybook) ? 1 : 0) + (has(self.copybookFile) ? 1 : 0) == 1"
                            decrypt:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                key:
                                  description: As in spec.steps.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: As in spec.steps.
                                      properties:
                                        key:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                                passphrase:
                                  description: As in spec.steps.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: As in spec.steps.
                                      properties:
                                        key:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                                signedBy:
                                  description: As in spec.steps.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: As in spec.steps.
                                      properties:
                                        key:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: As in spec.steps.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                              type: object
                            delimited:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                comment:
                                  description: As in spec.steps.
                                  maxLength: 16
                                  minLength: 1
                                  nullable: true
                                  type: string
                                delimiter:
                                  description: As in spec.steps.
                                  maxLength: 16
                                  minLength: 1
                                  nullable: true
                                  type: string
                                escape:
                                  description: As in spec.steps.
                                  maxLength: 1
                                  minLength: 1
                                  nullable: true
                                  type: string
                                header:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: boolean
                                names:
                                  description: As in spec.steps.
                                  items:
                                    type: string
                                  maxItems: 10000
                                  type: array
                                quote:
                                  description: As in spec.steps.
                                  maxLength: 1
                                  nullable: true
                                  type: string
                                ragged:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: boolean
                              type: object
                            encoding:
                              description: As in spec.steps.
                              nullable: true
                              type: string
                            entries:
                              description: As in spec.steps.
                              minLength: 1
                              nullable: true
                              type: string
                            excel:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                header:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: boolean
                                names:
                                  description: As in spec.steps.
                                  items:
                                    type: string
                                  maxItems: 10000
                                  type: array
                                range:
                                  description: As in spec.steps.
                                  maxLength: 32
                                  minLength: 1
                                  nullable: true
                                  type: string
                                sheet:
                                  description: As in spec.steps.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            fields:
                              description: As in spec.steps.
                              items:
                                description: As in spec.steps.
                                properties:
                                  column:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  decimalSeparator:
                                    description: As in spec.steps.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  default:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  format:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  groupSeparator:
                                    description: As in spec.steps.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  impliedDecimals:
                                    description: As in spec.steps.
                                    format: uint8
                                    maximum: 38.0
                                    minimum: 0.0
                                    nullable: true
                                    type: integer
                                  name:
                                    description: As in spec.steps.
                                    minLength: 1
                                    type: string
                                  nullIf:
                                    description: As in spec.steps.
                                    items:
                                      type: string
                                    maxItems: 64
                                    type: array
                                  range:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  required:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  trim:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  type:
                                    description: As in spec.steps.
                                    enum:
                                    - string
                                    - int
                                    - decimal
                                    - float
                                    - bool
                                    - date
                                    - timestamp
                                    - json
                                    - bytes
                                    - null
                                    nullable: true
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 1600
                              type: array
                            fixedWidth:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                ragged:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: boolean
                                unit:
                                  description: As in spec.steps.
                                  enum:
                                  - chars
                                  - bytes
                                  - null
                                  nullable: true
                                  type: string
                              type: object
                            group:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                end:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: string
                                start:
                                  description: As in spec.steps.
                                  type: string
                              required:
                              - start
                              type: object
                            json:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                keyField:
                                  description: As in spec.steps.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                pointer:
                                  description: As in spec.steps.
                                  nullable: true
                                  type: string
                              type: object
                            jsonLines:
                              description: As in spec.steps.
                              nullable: true
                              type: object
                            linesToSkip:
                              description: As in spec.steps.
                              format: uint32
                              minimum: 0.0
                              nullable: true
                              type: integer
                            linesToSkipAtEnd:
                              description: As in spec.steps.
                              format: uint32
                              maximum: 1000.0
                              minimum: 0.0
                              nullable: true
                              type: integer
                            nullIf:
                              description: As in spec.steps.
                              items:
                                type: string
                              maxItems: 64
                              type: array
                            parquet:
                              description: As in spec.steps.
                              nullable: true
                              type: object
                            path:
                              description: As in spec.steps.
                              minLength: 1
                              type: string
                            recordLength:
                              description: As in spec.steps.
                              format: uint32
                              maximum: 100000.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            records:
                              description: As in spec.steps.
                              items:
                                description: As in spec.steps.
                                properties:
                                  delimited:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      comment:
                                        description: As in spec.steps.
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      delimiter:
                                        description: As in spec.steps.
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      escape:
                                        description: As in spec.steps.
                                        maxLength: 1
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      header:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      names:
                                        description: As in spec.steps.
                                        items:
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      quote:
                                        description: As in spec.steps.
                                        maxLength: 1
                                        nullable: true
                                        type: string
                                      ragged:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                    type: object
                                  fields:
                                    description: As in spec.steps.
                                    items:
                                      description: As in spec.steps.
                                      properties:
                                        column:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        default:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        format:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        groupSeparator:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: As in spec.steps.
                                          minLength: 1
                                          type: string
                                        nullIf:
                                          description: As in spec.steps.
                                          items:
                                            type: string
                                          maxItems: 64
                                          type: array
                                        range:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        required:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: boolean
                                        trim:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: boolean
                                        type:
                                          description: As in spec.steps.
                                          enum:
                                          - string
                                          - int
                                          - decimal
                                          - float
                                          - bool
                                          - date
                                          - timestamp
                                          - json
                                          - bytes
                                          - null
                                          nullable: true
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  fixedWidth:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      ragged:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      unit:
                                        description: As in spec.steps.
                                        enum:
                                        - chars
                                        - bytes
                                        - null
                                        nullable: true
                                        type: string
                                    type: object
                                  match:
                                    description: As in spec.steps.
                                    maxLength: 256
                                    minLength: 1
                                    type: string
                                  name:
                                    description: As in spec.steps.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  parent:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                required:
                                - match
                                - name
                                type: object
                              maxItems: 64
                              minItems: 1
                              type: array
                            strict:
                              description: As in spec.steps.
                              nullable: true
                              type: boolean
                            xml:
                              description: As in spec.steps.
                              nullable: true
                              properties:
                                fragments:
                                  description: As in spec.steps.
                                  items:
                                    type: string
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                              required:
                              - fragments
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: >-
                              needs exactly one of delimited, fixedWidth, records, json, jsonLines, xml,
                              parquet, cobol, excel
                            rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.records) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.cobol) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                          - message: group needs records
                            rule: "!has(self.group) || has(self.records)"
                        postgres:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            args:
                              description: As in spec.steps.
                              items:
                                type: string
                              maxItems: 1000
                              type: array
                            connection:
                              description: As in spec.steps.
                              nullable: true
                              type: string
                            key:
                              description: As in spec.steps.
                              items:
                                type: string
                              maxItems: 32
                              minItems: 1
                              type: array
                            query:
                              description: As in spec.steps.
                              minLength: 1
                              type: string
                          required:
                          - key
                          - query
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of file, postgres, exec, custom
                        rule: "(has(self.file) ? 1 : 0) + (has(self.postgres) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                    retry:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        backoff:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            initial:
                              description: As in spec.steps.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                            max:
                              description: As in spec.steps.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                            multiplier:
                              description: As in spec.steps.
                              format: double
                              maximum: 100.0
                              minimum: 1.0
                              nullable: true
                              type: number
                          type: object
                        custom:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            config:
                              description: As in spec.steps.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: As in spec.steps.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        errors:
                          description: As in spec.steps.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          nullable: true
                          type: array
                        except:
                          description: As in spec.steps.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          type: array
                        maxAttempts:
                          description: As in spec.steps.
                          format: uint32
                          maximum: 10000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                      type: object
                    sessions:
                      description: As in spec.steps.
                      format: uint32
                      maximum: 16.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    skip:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        custom:
                          description: As in spec.steps.
                          nullable: true
                          properties:
                            config:
                              description: As in spec.steps.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: As in spec.steps.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        errors:
                          description: As in spec.steps.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        except:
                          description: As in spec.steps.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          type: array
                        limit:
                          description: As in spec.steps.
                          format: uint64
                          minimum: 0.0
                          nullable: true
                          type: integer
                        writers:
                          description: As in spec.steps.
                          items:
                            description: As in spec.steps.
                            properties:
                              custom:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  config:
                                    description: As in spec.steps.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  connection:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  name:
                                    description: As in spec.steps.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              exec:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  command:
                                    description: As in spec.steps.
                                    items:
                                      type: string
                                    maxItems: 256
                                    minItems: 1
                                    type: array
                                  rate:
                                    description: As in spec.steps.
                                    format: double
                                    maximum: 1000000.0
                                    minimum: 0.001
                                    nullable: true
                                    type: number
                                  timeout:
                                    description: As in spec.steps.
                                    maxLength: 32
                                    nullable: true
                                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                    title: Duration
                                    type: string
                                required:
                                - command
                                type: object
                              file:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  delimited:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      delimiter:
                                        description: As in spec.steps.
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      formulas:
                                        description: As in spec.steps.
                                        enum:
                                        - Escape
                                        - Keep
                                        - null
                                        nullable: true
                                        type: string
                                      header:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      quote:
                                        description: As in spec.steps.
                                        maxLength: 1
                                        minLength: 1
                                        nullable: true
                                        type: string
                                    type: object
                                  encoding:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  encrypt:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      armor:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      passphrase:
                                        description: As in spec.steps.
                                        nullable: true
                                        properties:
                                          secretKeyRef:
                                            description: As in spec.steps.
                                            properties:
                                              key:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                      signWith:
                                        description: As in spec.steps.
                                        nullable: true
                                        properties:
                                          secretKeyRef:
                                            description: As in spec.steps.
                                            properties:
                                              key:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                      to:
                                        description: As in spec.steps.
                                        properties:
                                          secretKeyRef:
                                            description: As in spec.steps.
                                            properties:
                                              key:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: As in spec.steps.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                    required:
                                    - to
                                    type: object
                                    x-kubernetes-validations:
                                    - message: passphrase needs signWith
                                      rule: "!has(self.passphrase) || has(self.signWith)"
                                  excel:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      header:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      sheet:
                                        description: As in spec.steps.
                                        maxLength: 31
                                        minLength: 1
                                        nullable: true
                                        type: string
                                    type: object
                                  fields:
                                    description: As in spec.steps.
                                    items:
                                      description: As in spec.steps.
                                      properties:
                                        align:
                                          description: As in spec.steps.
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: As in spec.steps.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        value:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  fixedWidth:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      unit:
                                        description: As in spec.steps.
                                        enum:
                                        - chars
                                        - bytes
                                        - null
                                        nullable: true
                                        type: string
                                    type: object
                                  footer:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  footerFields:
                                    description: As in spec.steps.
                                    items:
                                      description: As in spec.steps.
                                      properties:
                                        align:
                                          description: As in spec.steps.
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: As in spec.steps.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        value:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  groups:
                                    description: As in spec.steps.
                                    items:
                                      description: As in spec.steps.
                                      properties:
                                        by:
                                          description: As in spec.steps.
                                          type: string
                                        element:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        footerFields:
                                          description: As in spec.steps.
                                          items:
                                            description: As in spec.steps.
                                            properties:
                                              align:
                                                description: As in spec.steps.
                                                enum:
                                                - Left
                                                - Right
                                                - null
                                                nullable: true
                                                type: string
                                              column:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              decimalSeparator:
                                                description: As in spec.steps.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              format:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              impliedDecimals:
                                                description: As in spec.steps.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              name:
                                                description: As in spec.steps.
                                                minLength: 1
                                                type: string
                                              pad:
                                                description: As in spec.steps.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              places:
                                                description: As in spec.steps.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              range:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              value:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                            type: object
                                          maxItems: 1600
                                          type: array
                                        headerFields:
                                          description: As in spec.steps.
                                          items:
                                            description: As in spec.steps.
                                            properties:
                                              align:
                                                description: As in spec.steps.
                                                enum:
                                                - Left
                                                - Right
                                                - null
                                                nullable: true
                                                type: string
                                              column:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              decimalSeparator:
                                                description: As in spec.steps.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              format:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              impliedDecimals:
                                                description: As in spec.steps.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              name:
                                                description: As in spec.steps.
                                                minLength: 1
                                                type: string
                                              pad:
                                                description: As in spec.steps.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              places:
                                                description: As in spec.steps.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              range:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                              value:
                                                description: As in spec.steps.
                                                nullable: true
                                                type: string
                                            type: object
                                          maxItems: 1600
                                          type: array
                                        if:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                      required:
                                      - by
                                      type: object
                                    maxItems: 8
                                    type: array
                                  header:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  headerFields:
                                    description: As in spec.steps.
                                    items:
                                      description: As in spec.steps.
                                      properties:
                                        align:
                                          description: As in spec.steps.
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: As in spec.steps.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: As in spec.steps.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: As in spec.steps.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                        value:
                                          description: As in spec.steps.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  json:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: object
                                  jsonLines:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: object
                                  lineEnding:
                                    description: As in spec.steps.
                                    enum:
                                    - LF
                                    - CRLF
                                    - NEL
                                    - null
                                    nullable: true
                                    type: string
                                  overwrite:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  padTo:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      lines:
                                        description: As in spec.steps.
                                        format: uint32
                                        maximum: 10000.0
                                        minimum: 1.0
                                        type: integer
                                      with:
                                        description: As in spec.steps.
                                        maxLength: 1
                                        minLength: 1
                                        type: string
                                    required:
                                    - lines
                                    - with
                                    type: object
                                  parquet:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: object
                                  path:
                                    description: As in spec.steps.
                                    minLength: 1
                                    type: string
                                  xml:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      fragment:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: string
                                      root:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: string
                                      xmlns:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - path
                                type: object
                                x-kubernetes-validations:
                                - message: needs exactly one of delimited, fixedWidth, json, jsonLines, xml, parquet, excel
                                  rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                                - message: fixedWidth needs fields
                                  rule: "!has(self.fixedWidth) || has(self.fields)"
                              forEach:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              if:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              postgres:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowRemoval:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  columns:
                                    additionalProperties:
                                      type: string
                                    description: As in spec.steps.
                                    maxProperties: 1600
                                    type: object
                                  connection:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  onConflict:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      action:
                                        description: As in spec.steps.
                                        enum:
                                        - Update
                                        - Ignore
                                        type: string
                                      key:
                                        description: As in spec.steps.
                                        items:
                                          type: string
                                        maxItems: 32
                                        type: array
                                    required:
                                    - action
                                    type: object
                                  replace:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      allowSkips:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      history:
                                        description: As in spec.steps.
                                        nullable: true
                                        properties:
                                          at:
                                            description: As in spec.steps.
                                            minLength: 1
                                            type: string
                                          from:
                                            description: As in spec.steps.
                                            minLength: 1
                                            type: string
                                          to:
                                            description: As in spec.steps.
                                            minLength: 1
                                            type: string
                                        required:
                                        - at
                                        - from
                                        - to
                                        type: object
                                      key:
                                        description: As in spec.steps.
                                        items:
                                          type: string
                                        maxItems: 32
                                        nullable: true
                                        type: array
                                      maxShrink:
                                        description: As in spec.steps.
                                        nullable: true
                                        pattern: ^(100|[1-9]?[0-9])%$
                                        type: string
                                      where:
                                        additionalProperties:
                                          type: string
                                        description: As in spec.steps.
                                        maxProperties: 32
                                        type: object
                                    type: object
                                  sql:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      allowNoRows:
                                        description: As in spec.steps.
                                        nullable: true
                                        type: boolean
                                      args:
                                        description: As in spec.steps.
                                        items:
                                          type: string
                                        maxItems: 1000
                                        type: array
                                      query:
                                        description: As in spec.steps.
                                        minLength: 1
                                        type: string
                                    required:
                                    - query
                                    type: object
                                  table:
                                    description: As in spec.steps.
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: needs exactly one of table, sql
                                  rule: "(has(self.table) ? 1 : 0) + (has(self.sql) ? 1 : 0) == 1"
                                - message: columns needs table
                                  rule: "!has(self.columns) || has(self.table)"
                                - message: onConflict needs table
                                  rule: "!has(self.onConflict) || has(self.table)"
                                - message: replace needs table
                                  rule: "!has(self.replace) || has(self.table)"
                                - message: allowRemoval needs table
                                  rule: "!has(self.allowRemoval) || has(self.table)"
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of postgres, file, exec, custom
                              rule: "(has(self.postgres) ? 1 : 0) + (has(self.file) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                          maxItems: 4
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of errors, custom
                        rule: "(has(self.errors) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      - message: except needs errors
                        rule: "!has(self.except) || has(self.errors)"
                    sql:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        args:
                          description: As in spec.steps.
                          items:
                            type: string
                          maxItems: 1000
                          type: array
                        connection:
                          description: As in spec.steps.
                          nullable: true
                          type: string
                        query:
                          description: As in spec.steps.
                          minLength: 1
                          type: string
                        readOnly:
                          description: As in spec.steps.
                          nullable: true
                          type: boolean
                        transaction:
                          description: As in spec.steps.
                          nullable: true
                          type: boolean
                      required:
                      - query
                      type: object
                    startLimit:
                      description: As in spec.steps.
                      format: uint32
                      maximum: 1000000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    totals:
                      additionalProperties:
                        type: string
                      description: As in spec.steps.
                      maxProperties: 64
                      type: object
                    wait:
                      description: As in spec.steps.
                      nullable: true
                      properties:
                        count:
                          description: As in spec.steps.
                          format: uint32
                          maximum: 1000000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        path:
                          description: As in spec.steps.
                          minLength: 1
                          type: string
                        timeout:
                          description: As in spec.steps.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                          title: Duration
                          type: string
                        unchangedFor:
                          description: As in spec.steps.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                          title: Duration
                          type: string
                      required:
                      - path
                      type: object
                    writers:
                      description: As in spec.steps.
                      items:
                        description: As in spec.steps.
                        properties:
                          custom:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              config:
                                description: As in spec.steps.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              connection:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              name:
                                description: As in spec.steps.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          exec:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              command:
                                description: As in spec.steps.
                                items:
                                  type: string
                                maxItems: 256
                                minItems: 1
                                type: array
                              rate:
                                description: As in spec.steps.
                                format: double
                                maximum: 1000000.0
                                minimum: 0.001
                                nullable: true
                                type: number
                              timeout:
                                description: As in spec.steps.
                                maxLength: 32
                                nullable: true
                                pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                title: Duration
                                type: string
                            required:
                            - command
                            type: object
                          file:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              delimited:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  delimiter:
                                    description: As in spec.steps.
                                    maxLength: 16
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  formulas:
                                    description: As in spec.steps.
                                    enum:
                                    - Escape
                                    - Keep
                                    - null
                                    nullable: true
                                    type: string
                                  header:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  quote:
                                    description: As in spec.steps.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                              encoding:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              encrypt:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  armor:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  passphrase:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: As in spec.steps.
                                        properties:
                                          key:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                  signWith:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: As in spec.steps.
                                        properties:
                                          key:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                  to:
                                    description: As in spec.steps.
                                    properties:
                                      secretKeyRef:
                                        description: As in spec.steps.
                                        properties:
                                          key:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: As in spec.steps.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                required:
                                - to
                                type: object
                                x-kubernetes-validations:
                                - message: passphrase needs signWith
                                  rule: "!has(self.passphrase) || has(self.signWith)"
                              excel:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  header:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  sheet:
                                    description: As in spec.steps.
                                    maxLength: 31
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                              fields:
                                description: As in spec.steps.
                                items:
                                  description: As in spec.steps.
                                  properties:
                                    align:
                                      description: As in spec.steps.
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: As in spec.steps.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    value:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              fixedWidth:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  unit:
                                    description: As in spec.steps.
                                    enum:
                                    - chars
                                    - bytes
                                    - null
                                    nullable: true
                                    type: string
                                type: object
                              footer:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              footerFields:
                                description: As in spec.steps.
                                items:
                                  description: As in spec.steps.
                                  properties:
                                    align:
                                      description: As in spec.steps.
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: As in spec.steps.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    value:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              groups:
                                description: As in spec.steps.
                                items:
                                  description: As in spec.steps.
                                  properties:
                                    by:
                                      description: As in spec.steps.
                                      type: string
                                    element:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    footerFields:
                                      description: As in spec.steps.
                                      items:
                                        description: As in spec.steps.
                                        properties:
                                          align:
                                            description: As in spec.steps.
                                            enum:
                                            - Left
                                            - Right
                                            - null
                                            nullable: true
                                            type: string
                                          column:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          decimalSeparator:
                                            description: As in spec.steps.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          format:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          impliedDecimals:
                                            description: As in spec.steps.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          name:
                                            description: As in spec.steps.
                                            minLength: 1
                                            type: string
                                          pad:
                                            description: As in spec.steps.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          places:
                                            description: As in spec.steps.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          range:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          value:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                        type: object
                                      maxItems: 1600
                                      type: array
                                    headerFields:
                                      description: As in spec.steps.
                                      items:
                                        description: As in spec.steps.
                                        properties:
                                          align:
                                            description: As in spec.steps.
                                            enum:
                                            - Left
                                            - Right
                                            - null
                                            nullable: true
                                            type: string
                                          column:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          decimalSeparator:
                                            description: As in spec.steps.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          format:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          impliedDecimals:
                                            description: As in spec.steps.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          name:
                                            description: As in spec.steps.
                                            minLength: 1
                                            type: string
                                          pad:
                                            description: As in spec.steps.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          places:
                                            description: As in spec.steps.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          range:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                          value:
                                            description: As in spec.steps.
                                            nullable: true
                                            type: string
                                        type: object
                                      maxItems: 1600
                                      type: array
                                    if:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                  required:
                                  - by
                                  type: object
                                maxItems: 8
                                type: array
                              header:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              headerFields:
                                description: As in spec.steps.
                                items:
                                  description: As in spec.steps.
                                  properties:
                                    align:
                                      description: As in spec.steps.
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: As in spec.steps.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: As in spec.steps.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: As in spec.steps.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                    value:
                                      description: As in spec.steps.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              json:
                                description: As in spec.steps.
                                nullable: true
                                type: object
                              jsonLines:
                                description: As in spec.steps.
                                nullable: true
                                type: object
                              lineEnding:
                                description: As in spec.steps.
                                enum:
                                - LF
                                - CRLF
                                - NEL
                                - null
                                nullable: true
                                type: string
                              overwrite:
                                description: As in spec.steps.
                                nullable: true
                                type: boolean
                              padTo:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  lines:
                                    description: As in spec.steps.
                                    format: uint32
                                    maximum: 10000.0
                                    minimum: 1.0
                                    type: integer
                                  with:
                                    description: As in spec.steps.
                                    maxLength: 1
                                    minLength: 1
                                    type: string
                                required:
                                - lines
                                - with
                                type: object
                              parquet:
                                description: As in spec.steps.
                                nullable: true
                                type: object
                              path:
                                description: As in spec.steps.
                                minLength: 1
                                type: string
                              xml:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  fragment:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  root:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                  xmlns:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: string
                                type: object
                            required:
                            - path
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of delimited, fixedWidth, json, jsonLines, xml, parquet, excel
                              rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                            - message: fixedWidth needs fields
                              rule: "!has(self.fixedWidth) || has(self.fields)"
                          forEach:
                            description: As in spec.steps.
                            nullable: true
                            type: string
                          if:
                            description: As in spec.steps.
                            nullable: true
                            type: string
                          postgres:
                            description: As in spec.steps.
                            nullable: true
                            properties:
                              allowRemoval:
                                description: As in spec.steps.
                                nullable: true
                                type: boolean
                              columns:
                                additionalProperties:
                                  type: string
                                description: As in spec.steps.
                                maxProperties: 1600
                                type: object
                              connection:
                                description: As in spec.steps.
                                nullable: true
                                type: string
                              onConflict:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  action:
                                    description: As in spec.steps.
                                    enum:
                                    - Update
                                    - Ignore
                                    type: string
                                  key:
                                    description: As in spec.steps.
                                    items:
                                      type: string
                                    maxItems: 32
                                    type: array
                                required:
                                - action
                                type: object
                              replace:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowSkips:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  history:
                                    description: As in spec.steps.
                                    nullable: true
                                    properties:
                                      at:
                                        description: As in spec.steps.
                                        minLength: 1
                                        type: string
                                      from:
                                        description: As in spec.steps.
                                        minLength: 1
                                        type: string
                                      to:
                                        description: As in spec.steps.
                                        minLength: 1
                                        type: string
                                    required:
                                    - at
                                    - from
                                    - to
                                    type: object
                                  key:
                                    description: As in spec.steps.
                                    items:
                                      type: string
                                    maxItems: 32
                                    nullable: true
                                    type: array
                                  maxShrink:
                                    description: As in spec.steps.
                                    nullable: true
                                    pattern: ^(100|[1-9]?[0-9])%$
                                    type: string
                                  where:
                                    additionalProperties:
                                      type: string
                                    description: As in spec.steps.
                                    maxProperties: 32
                                    type: object
                                type: object
                              sql:
                                description: As in spec.steps.
                                nullable: true
                                properties:
                                  allowNoRows:
                                    description: As in spec.steps.
                                    nullable: true
                                    type: boolean
                                  args:
                                    description: As in spec.steps.
                                    items:
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  query:
                                    description: As in spec.steps.
                                    minLength: 1
                                    type: string
                                required:
                                - query
                                type: object
                              table:
                                description: As in spec.steps.
                                minLength: 1
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of table, sql
                              rule: "(has(self.table) ? 1 : 0) + (has(self.sql) ? 1 : 0) == 1"
                            - message: columns needs table
                              rule: "!has(self.columns) || has(self.table)"
                            - message: onConflict needs table
                              rule: "!has(self.onConflict) || has(self.table)"
                            - message: replace needs table
                              rule: "!has(self.replace) || has(self.table)"
                            - message: allowRemoval needs table
                              rule: "!has(self.allowRemoval) || has(self.table)"
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of postgres, file, exec, custom
                          rule: "(has(self.postgres) ? 1 : 0) + (has(self.file) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      maxItems: 16
                      minItems: 1
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of reader, sql, command, wait, move, pause
                    rule: "(has(self.reader) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.wait) ? 1 : 0) + (has(self.move) ? 1 : 0) + (has(self.pause) ? 1 : 0) == 1"
                  - message: reader needs writers
                    rule: "!has(self.reader) || has(self.writers)"
                  - message: writers needs reader
                    rule: "!has(self.writers) || has(self.reader)"
                  - message: processors needs reader
                    rule: "!has(self.processors) || has(self.reader)"
                  - message: chunkSize needs reader
                    rule: "!has(self.chunkSize) || has(self.reader)"
                  - message: sessions needs reader
                    rule: "!has(self.sessions) || has(self.reader)"
                  - message: skip needs reader
                    rule: "!has(self.skip) || has(self.reader)"
                  - message: atomic needs reader
                    rule: "!has(self.atomic) || has(self.reader)"
                  - message: totals needs reader
                    rule: "!has(self.totals) || has(self.reader)"
                  - message: assert needs reader
                    rule: "!has(self.assert) || has(self.reader)"
                  - message: onEmpty needs reader
                    rule: "!has(self.onEmpty) || has(self.reader)"
                  - message: partition needs reader
                    rule: "!has(self.partition) || has(self.reader)"
                maxItems: 20
                type: array
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              historyLimit:
                description: >-
                  How many finished JobInstances stay in the cluster. A failed one that can be
                  restarted always stays. Default 10.
                format: uint32
                maximum: 1000.0
                minimum: 0.0
                nullable: true
                type: integer
              inbox:
                description: Makes the job a template, with one instance for each file that arrives.
                nullable: true
                properties:
                  done:
                    description: The folder that completed files are moved to. Without it they stay.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  every:
                    description: How often `path` is looked at. Default 30s.
                    maxLength: 32
                    nullable: true
                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                    title: Duration
                    type: string
                  parameter:
                    description: The identifying string parameter that gets a file's path.
                    maxLength: 63
                    pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                    type: string
                  path:
                    description: "The files to take: a glob on a volume, an SFTP server or an object store."
                    maxLength: 4096
                    minLength: 1
                    type: string
                  readySuffix:
                    description: >-
                      A file is ready once a marker is beside it, whose name is the file's and this,
                      such as `.done`.
                    maxLength: 64
                    minLength: 1
                    nullable: true
                    type: string
                  rejected:
                    description: >-
                      The folder for files that fail for their content with nothing committed.
                      Without it they stay, as failed.
                    maxLength: 4096
                    minLength: 1
                    nullable: true
                    type: string
                  sameContent:
                    description: >-
                      What becomes of a file that has a loaded file's content under another name.
                      Default Fail.
                    enum:
                    - Fail
                    - Load
                    - Ignore
                    - null
                    nullable: true
                    type: string
                  unchangedFor:
                    description: >-
                      How long a file must stay the same to be ready. Default 30s, or none with
                      `readySuffix`.
                    maxLength: 32
                    nullable: true
                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                    title: Duration
                    type: string
                required:
                - parameter
                - path
                type: object
              manual:
                description: "True makes the job a template: it runs only when a JobInstance is created for it."
                nullable: true
                type: boolean
              notify:
                description: Webhooks that are told when an instance fails, is late or ends.
                items:
                  description: A webhook, and what it is told of.
                  properties:
                    events:
                      description: What to tell of. Default Failed, Late and Recovered.
                      items:
                        description: What has happened to an instance.
                        enum:
                        - Failed
                        - Late
                        - Stopped
                        - Completed
                        - Recovered
                        type: string
                      maxItems: 5
                      minItems: 1
                      nullable: true
                      type: array
                    webhook:
                      description: The URL that JSON is posted to.
                      properties:
                        secretKeyRef:
                          description: The Secret that holds it.
                          properties:
                            key:
                              description: The key in it.
                              maxLength: 253
                              minLength: 1
                              type: string
                            name:
                              description: The Secret's name.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - secretKeyRef
                      type: object
                  required:
                  - webhook
                  type: object
                maxItems: 10
                type: array
              parameters:
                description: >-
                  Values that expressions see as `params.NAME`. The identifying ones, with `run`,
                  select the instance.
                items:
                  description: A parameter of a job.
                  properties:
                    identifying:
                      description: Whether another value makes another instance. Default true.
                      nullable: true
                      type: boolean
                    name:
                      description: Its name.
                      maxLength: 63
                      pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                      type: string
                    type:
                      description: Its type. Default string.
                      enum:
                      - string
                      - int
                      - decimal
                      - bool
                      - date
                      - timestamp
                      nullable: true
                      type: string
                    value:
                      description: >-
                        Its value, always written as a string. Without one the job is a template, in
                        which the others are defaults.
                      maxLength: 4096
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              pendingTimeout:
                description: How long a runner pod may take to start before the execution fails. Default 10m.
                maxLength: 32
                nullable: true
                pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                title: Duration
                type: string
              pod:
                description: Settings of the runner pod.
                nullable: true
                properties:
                  affinity:
                    description: Scheduling constraints.
                    nullable: true
                    properties:
                      nodeAffinity:
                        description: As in a Pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            items:
                              description: As in a Pod.
                              properties:
                                preference:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                weight:
                                  description: As in a Pod.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            properties:
                              nodeSelectorTerms:
                                description: As in a Pod.
                                items:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                  type: object
                                type: array
                            required:
                            - nodeSelectorTerms
                            type: object
                        type: object
                      podAffinity:
                        description: As in a Pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            items:
                              description: As in a Pod.
                              properties:
                                podAffinityTerm:
                                  description: As in a Pod.
                                  properties:
                                    labelSelector:
                                      description: As in a Pod.
                                      properties:
                                        matchExpressions:
                                          description: As in a Pod.
                                          items:
                                            description: As in a Pod.
                                            properties:
                                              key:
                                                description: As in a Pod.
                                                type: string
                                              operator:
                                                description: As in a Pod.
                                                type: string
                                              values:
                                                description: As in a Pod.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: As in a Pod.
                                      properties:
                                        matchExpressions:
                                          description: As in a Pod.
                                          items:
                                            description: As in a Pod.
                                            properties:
                                              key:
                                                description: As in a Pod.
                                                type: string
                                              operator:
                                                description: As in a Pod.
                                                type: string
                                              values:
                                                description: As in a Pod.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: As in a Pod.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: As in a Pod.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            items:
                              description: As in a Pod.
                              properties:
                                labelSelector:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                  type: object
                                namespaces:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: As in a Pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            items:
                              description: As in a Pod.
                              properties:
                                podAffinityTerm:
                                  description: As in a Pod.
                                  properties:
                                    labelSelector:
                                      description: As in a Pod.
                                      properties:
                                        matchExpressions:
                                          description: As in a Pod.
                                          items:
                                            description: As in a Pod.
                                            properties:
                                              key:
                                                description: As in a Pod.
                                                type: string
                                              operator:
                                                description: As in a Pod.
                                                type: string
                                              values:
                                                description: As in a Pod.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: As in a Pod.
                                      properties:
                                        matchExpressions:
                                          description: As in a Pod.
                                          items:
                                            description: As in a Pod.
                                            properties:
                                              key:
                                                description: As in a Pod.
                                                type: string
                                              operator:
                                                description: As in a Pod.
                                                type: string
                                              values:
                                                description: As in a Pod.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: As in a Pod.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: As in a Pod.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: As in a Pod.
                            items:
                              description: As in a Pod.
                              properties:
                                labelSelector:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: As in a Pod.
                                  properties:
                                    matchExpressions:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          key:
                                            description: As in a Pod.
                                            type: string
                                          operator:
                                            description: As in a Pod.
                                            type: string
                                          values:
                                            description: As in a Pod.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                  type: object
                                namespaces:
                                  description: As in a Pod.
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                    type: object
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the pod.
                    nullable: true
                    type: object
                  env:
                    description: Environment variables, such as an object store's credentials.
                    items:
                      description: EnvVar represents an environment variable present in a Container.
                      properties:
                        name:
                          description: Name of the environment variable.
                          type: string
                        value:
                          description: >-
                            Variable references $(VAR_NAME) are expanded using the previously defined
                            environment variables in the container and any service environment variables.
                          type: string
                        valueFrom:
                          description: Source for the environment variable's value.
                          properties:
                            configMapKeyRef:
                              description: Selects a key of a ConfigMap.
                              properties:
                                key:
                                  description: The key to select.
                                  type: string
                                name:
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: Specify whether the ConfigMap or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                            fieldRef:
                              description: "Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`, spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs."
                              properties:
                                apiVersion:
                                  description: Version of the schema the FieldPath is written in terms of, defaults to "v1".
                                  type: string
                                fieldPath:
                                  description: Path of the field to select in the specified API version.
                                  type: string
                              required:
                              - fieldPath
                              type: object
                            resourceFieldRef:
                              description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported."
                              properties:
                                containerName:
                                  description: "Container name: required for volumes, optional for env vars"
                                  type: string
                                divisor:
                                  description: Specifies the output format of the exposed resources, defaults to "1"
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                                resource:
                                  description: "Required: resource to select"
                                  type: string
                              required:
                              - resource
                              type: object
                            secretKeyRef:
                              description: Selects a key of a secret in the pod's namespace
                              properties:
                                key:
                                  description: The key of the secret to select from.
                                  type: string
                                name:
                                  description: Name of the referent.
                                  type: string
                                optional:
                                  description: Specify whether the Secret or its key must be defined
                                  type: boolean
                              required:
                              - key
                              - name
                              type: object
                          type: object
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  envFrom:
                    description: Secrets and ConfigMaps to take environment variables from.
                    items:
                      description: EnvFromSource represents the source of a set of ConfigMaps or Secrets
                      properties:
                        configMapRef:
                          description: The ConfigMap to select from
                          properties:
                            name:
                              description: Name of the referent.
                              type: string
                            optional:
                              description: Specify whether the ConfigMap must be defined
                              type: boolean
                          required:
                          - name
                          type: object
                        prefix:
                          description: Optional text to prepend to the name of each environment variable.
                          type: string
                        secretRef:
                          description: The Secret to select from
                          properties:
                            name:
                              description: Name of the referent.
                              type: string
                            optional:
                              description: Specify whether the Secret must be defined
                              type: boolean
                          required:
                          - name
                          type: object
                      type: object
                    nullable: true
                    type: array
                  image:
                    description: >-
                      An image of your own to run in, such as one that holds your programs. An init
                      container copies the runner in.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  imagePullSecrets:
                    description: Secrets for pulling the image.
                    items:
                      description: >-
                        LocalObjectReference contains enough information to let you locate the
                        referenced object inside the same namespace.
                      properties:
                        name:
                          description: Name of the referent.
                          type: string
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                  initContainers:
                    description: >-
                      Containers that run before the runner, or beside it if their `restartPolicy` is
                      Always.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 16
                    nullable: true
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels of the pod.
                    nullable: true
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: Labels that the node must have.
                    nullable: true
                    type: object
                  priorityClassName:
                    description: The pod's priority class.
                    nullable: true
                    type: string
                  resources:
                    description: The runner's requests and limits. Unless these name CPU, it requests 100m.
                    nullable: true
                    properties:
                      claims:
                        description: >-
                          Claims lists the names of resources, defined in spec.resourceClaims, that are
                          used by this container. 
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: >-
                                Name must match the name of one entry in pod.spec.resourceClaims of the Pod
                                where this field is used.
                              type: string
                            request:
                              description: Request is the name chosen for a request in the referenced claim.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          description: Quantity is a fixed-point representation of a number.
                          x-kubernetes-int-or-string: true
                        description: Limits describes the maximum amount of compute resources allowed.
                        type: object
                      requests:
                        additionalProperties:
                          description: Quantity is a fixed-point representation of a number.
                          x-kubernetes-int-or-string: true
                        description: Requests describes the minimum amount of compute resources required.
                        type: object
                    type: object
                  securityContext:
                    description: The pod's security context, such as the user that may read the volumes.
                    nullable: true
                    properties:
                      appArmorProfile:
                        description: appArmorProfile is the AppArmor options to use by the containers in this pod.
                        properties:
                          localhostProfile:
                            description: localhostProfile indicates a profile loaded on the node that should be used.
                            type: string
                          type:
                            description: type indicates which kind of AppArmor profile will be applied.
                            type: string
                        required:
                        - type
                        type: object
                      fsGroup:
                        description: A special supplemental group that applies to all containers in a pod.
                        format: int64
                        type: integer
                      fsGroupChangePolicy:
                        description: >-
                          fsGroupChangePolicy defines behavior of changing ownership and permission of
                          the volume before being exposed inside Pod.
                        type: string
                      runAsGroup:
                        description: The GID to run the entrypoint of the container process.
                        format: int64
                        type: integer
                      runAsNonRoot:
                        description: Indicates that the container must run as a non-root user.
                        type: boolean
                      runAsUser:
                        description: The UID to run the entrypoint of the container process.
                        format: int64
                        type: integer
                      seLinuxChangePolicy:
                        description: >-
                          seLinuxChangePolicy defines how the container's SELinux label is applied to all
                          volumes used by the Pod.
                        type: string
                      seLinuxOptions:
                        description: The SELinux context to be applied to all containers.
                        properties:
                          level:
                            description: Level is SELinux level label that applies to the container.
                            type: string
                          role:
                            description: Role is a SELinux role label that applies to the container.
                            type: string
                          type:
                            description: Type is a SELinux type label that applies to the container.
                            type: string
                          user:
                            description: User is a SELinux user label that applies to the container.
                            type: string
                        type: object
                      seccompProfile:
                        description: The seccomp options to use by the containers in this pod.
                        properties:
                          localhostProfile:
                            description: >-
                              localhostProfile indicates a profile defined in a file on the node should be
                              used.
                            type: string
                          type:
                            description: type indicates which kind of seccomp profile will be applied.
                            type: string
                        required:
                        - type
                        type: object
                      supplementalGroups:
                        description: >-
                          A list of groups applied to the first process run in each container, in
                          addition to the container's primary GID and fsGroup (if specified).
                        items:
                          format: int64
                          type: integer
                        type: array
                      supplementalGroupsPolicy:
                        description: Defines how supplemental groups of the first container processes are calculated.
                        type: string
                      sysctls:
                        description: Sysctls hold a list of namespaced sysctls used for the pod.
                        items:
                          description: Sysctl defines a kernel parameter to be set
                          properties:
                            name:
                              description: Name of a property to set
                              type: string
                            value:
                              description: Value of a property to set
                              type: string
                          required:
                          - name
                          - value
                          type: object
                        type: array
                      windowsOptions:
                        description: The Windows specific settings applied to all containers.
                        properties:
                          gmsaCredentialSpec:
                            description: >-
                              GMSACredentialSpec is where the GMSA admission webhook
                              (https://github.com/kubernetes-sigs/windows-gmsa) inlines the contents of the GMSA credential spec named
                              by the GMSACredentialSpecName field.
                            type: string
                          gmsaCredentialSpecName:
                            description: GMSACredentialSpecName is the name of the GMSA credential spec to use.
                            type: string
                          hostProcess:
                            description: >-
                              HostProcess determines if a container should be run as a 'Host Process'
                              container.
                            type: boolean
                          runAsUserName:
                            description: The UserName in Windows to run the entrypoint of the container process.
                            type: string
                        type: object
                    type: object
                  serviceAccountName:
                    description: >-
                      The pod's service account, for workload identity. Its API token is never
                      mounted.
                    nullable: true
                    type: string
                  terminationGracePeriodSeconds:
                    description: >-
                      How long a runner whose pod is deleted or drained has to commit its chunk.
                      Default 30.
                    format: uint32
                    maximum: 86400.0
                    minimum: 0.0
                    nullable: true
                    type: integer
                  tolerations:
                    description: Taints that the pod tolerates.
                    items:
                      description: >-
                        The pod this Toleration is attached to tolerates any taint that matches the
                        triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: Effect indicates the taint effect to match.
                          type: string
                        key:
                          description: Key is the taint key that the toleration applies to.
                          type: string
                        operator:
                          description: Operator represents a key's relationship to the value.
                          type: string
                        tolerationSeconds:
                          description: >-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint.
                          format: int64
                          type: integer
                        value:
                          description: Value is the taint value the toleration matches to.
                          type: string
                      type: object
                    nullable: true
                    type: array
                  volumeMounts:
                    description: Where the volumes appear. Relative paths in the job are taken from the first.
                    items:
                      description: VolumeMount describes a mounting of a Volume within a container.
                      properties:
                        mountPath:
                          description: Path within the container at which the volume should be mounted.
                          type: string
                        mountPropagation:
                          description: >-
                            mountPropagation determines how mounts are propagated from the host to
                            container and the other way around.
                          type: string
                        name:
                          description: This must match the Name of a Volume.
                          type: string
                        readOnly:
                          description: Mounted read-only if true, read-write otherwise (false or unspecified).
                          type: boolean
                        recursiveReadOnly:
                          description: >-
                            RecursiveReadOnly specifies whether read-only mounts should be handled
                            recursively. 
                          type: string
                        subPath:
                          description: Path within the volume from which the container's volume should be mounted.
                          type: string
                        subPathExpr:
                          description: >-
                            Expanded path within the volume from which the container's volume should be
                            mounted.
                          type: string
                      required:
                      - mountPath
                      - name
                      type: object
                    nullable: true
                    type: array
                  volumes:
                    description: Volumes that the runner may mount.
                    items:
                      description: As in a Pod.
                      properties:
                        awsElasticBlockStore:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            partition:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            volumeID:
                              description: As in a Pod.
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          description: As in a Pod.
                          properties:
                            cachingMode:
                              description: As in a Pod.
                              type: string
                            diskName:
                              description: As in a Pod.
                              type: string
                            diskURI:
                              description: As in a Pod.
                              type: string
                            fsType:
                              description: As in a Pod.
                              type: string
                            kind:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          description: As in a Pod.
                          properties:
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretName:
                              description: As in a Pod.
                              type: string
                            shareName:
                              description: As in a Pod.
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          description: As in a Pod.
                          properties:
                            monitors:
                              description: As in a Pod.
                              items:
                                type: string
                              type: array
                            path:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretFile:
                              description: As in a Pod.
                              type: string
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              description: As in a Pod.
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            volumeID:
                              description: As in a Pod.
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          description: As in a Pod.
                          properties:
                            defaultMode:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            items:
                              description: As in a Pod.
                              items:
                                description: As in a Pod.
                                properties:
                                  key:
                                    description: As in a Pod.
                                    type: string
                                  mode:
                                    description: As in a Pod.
                                    format: int32
                                    type: integer
                                  path:
                                    description: As in a Pod.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            name:
                              description: As in a Pod.
                              type: string
                            optional:
                              description: As in a Pod.
                              type: boolean
                          required:
                          - name
                          type: object
                        csi:
                          description: As in a Pod.
                          properties:
                            driver:
                              description: As in a Pod.
                              type: string
                            fsType:
                              description: As in a Pod.
                              type: string
                            nodePublishSecretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              description: As in a Pod.
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          description: As in a Pod.
                          properties:
                            defaultMode:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            items:
                              description: As in a Pod.
                              items:
                                description: As in a Pod.
                                properties:
                                  fieldRef:
                                    description: As in a Pod.
                                    properties:
                                      apiVersion:
                                        description: As in a Pod.
                                        type: string
                                      fieldPath:
                                        description: As in a Pod.
                                        type: string
                                    required:
                                    - fieldPath
                                    type: object
                                  mode:
                                    description: As in a Pod.
                                    format: int32
                                    type: integer
                                  path:
                                    description: As in a Pod.
                                    type: string
                                  resourceFieldRef:
                                    description: As in a Pod.
                                    properties:
                                      containerName:
                                        description: As in a Pod.
                                        type: string
                                      divisor:
                                        description: As in a Pod.
                                        nullable: true
                                        x-kubernetes-int-or-string: true
                                      resource:
                                        description: As in a Pod.
                                        type: string
                                    required:
                                    - resource
                                    type: object
                                required:
                                - path
                                type: object
                              type: array
                          type: object
                        emptyDir:
                          description: As in a Pod.
                          properties:
                            medium:
                              description: As in a Pod.
                              type: string
                            sizeLimit:
                              description: As in a Pod.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          description: As in a Pod.
                          properties:
                            volumeClaimTemplate:
                              description: As in a Pod.
                              properties:
                                metadata:
                                  description: As in a Pod.
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                    creationTimestamp:
                                      description: As in a Pod.
                                      format: date-time
                                      type: string
                                    deletionGracePeriodSeconds:
                                      description: As in a Pod.
                                      format: int64
                                      type: integer
                                    deletionTimestamp:
                                      description: As in a Pod.
                                      format: date-time
                                      type: string
                                    finalizers:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    generateName:
                                      description: As in a Pod.
                                      type: string
                                    generation:
                                      description: As in a Pod.
                                      format: int64
                                      type: integer
                                    labels:
                                      additionalProperties:
                                        type: string
                                      description: As in a Pod.
                                      type: object
                                    managedFields:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          apiVersion:
                                            description: As in a Pod.
                                            type: string
                                          fieldsType:
                                            description: As in a Pod.
                                            type: string
                                          fieldsV1:
                                            description: As in a Pod.
                                            type: object
                                          manager:
                                            description: As in a Pod.
                                            type: string
                                          operation:
                                            description: As in a Pod.
                                            type: string
                                          subresource:
                                            description: As in a Pod.
                                            type: string
                                          time:
                                            description: As in a Pod.
                                            format: date-time
                                            type: string
                                        type: object
                                      type: array
                                    name:
                                      description: As in a Pod.
                                      type: string
                                    namespace:
                                      description: As in a Pod.
                                      type: string
                                    ownerReferences:
                                      description: As in a Pod.
                                      items:
                                        description: As in a Pod.
                                        properties:
                                          apiVersion:
                                            description: As in a Pod.
                                            type: string
                                          blockOwnerDeletion:
                                            description: As in a Pod.
                                            type: boolean
                                          controller:
                                            description: As in a Pod.
                                            type: boolean
                                          kind:
                                            description: As in a Pod.
                                            type: string
                                          name:
                                            description: As in a Pod.
                                            type: string
                                          uid:
                                            description: As in a Pod.
                                            type: string
                                        required:
                                        - apiVersion
                                        - kind
                                        - name
                                        - uid
                                        type: object
                                      type: array
                                    resourceVersion:
                                      description: As in a Pod.
                                      type: string
                                    selfLink:
                                      description: As in a Pod.
                                      type: string
                                    uid:
                                      description: As in a Pod.
                                      type: string
                                  type: object
                                spec:
                                  description: As in a Pod.
                                  properties:
                                    accessModes:
                                      description: As in a Pod.
                                      items:
                                        type: string
                                      type: array
                                    dataSource:
                                      description: As in a Pod.
                                      properties:
                                        apiGroup:
                                          description: As in a Pod.
                                          type: string
                                        kind:
                                          description: As in a Pod.
                                          type: string
                                        name:
                                          description: As in a Pod.
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    dataSourceRef:
                                      description: As in a Pod.
                                      properties:
                                        apiGroup:
                                          description: As in a Pod.
                                          type: string
                                        kind:
                                          description: As in a Pod.
                                          type: string
                                        name:
                                          description: As in a Pod.
                                          type: string
                                        namespace:
                                          description: As in a Pod.
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      description: As in a Pod.
                                      properties:
                                        limits:
                                          additionalProperties:
                                            description: As in a Pod.
                                            x-kubernetes-int-or-string: true
                                          description: As in a Pod.
                                          type: object
                                        requests:
                                          additionalProperties:
                                            description: As in a Pod.
                                            x-kubernetes-int-or-string: true
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    selector:
                                      description: As in a Pod.
                                      properties:
                                        matchExpressions:
                                          description: As in a Pod.
                                          items:
                                            description: As in a Pod.
                                            properties:
                                              key:
                                                description: As in a Pod.
                                                type: string
                                              operator:
                                                description: As in a Pod.
                                                type: string
                                              values:
                                                description: As in a Pod.
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: As in a Pod.
                                          type: object
                                      type: object
                                    storageClassName:
                                      description: As in a Pod.
                                      type: string
                                    volumeAttributesClassName:
                                      description: As in a Pod.
                                      type: string
                                    volumeMode:
                                      description: As in a Pod.
                                      type: string
                                    volumeName:
                                      description: As in a Pod.
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            lun:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            targetWWNs:
                              description: As in a Pod.
                              items:
                                type: string
                              type: array
                            wwids:
                              description: As in a Pod.
                              items:
                                type: string
                              type: array
                          type: object
                        flexVolume:
                          description: As in a Pod.
                          properties:
                            driver:
                              description: As in a Pod.
                              type: string
                            fsType:
                              description: As in a Pod.
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              description: As in a Pod.
                              type: object
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - driver
                          type: object
                        flocker:
                          description: As in a Pod.
                          properties:
                            datasetName:
                              description: As in a Pod.
                              type: string
                            datasetUUID:
                              description: As in a Pod.
                              type: string
                          type: object
                        gcePersistentDisk:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            partition:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            pdName:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          description: As in a Pod.
                          properties:
                            directory:
                              description: As in a Pod.
                              type: string
                            repository:
                              description: As in a Pod.
                              type: string
                            revision:
                              description: As in a Pod.
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          description: As in a Pod.
                          properties:
                            endpoints:
                              description: As in a Pod.
                              type: string
                            path:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          description: As in a Pod.
                          properties:
                            path:
                              description: As in a Pod.
                              type: string
                            type:
                              description: As in a Pod.
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          description: As in a Pod.
                          properties:
                            pullPolicy:
                              description: As in a Pod.
                              type: string
                            reference:
                              description: As in a Pod.
                              type: string
                          type: object
                        iscsi:
                          description: As in a Pod.
                          properties:
                            chapAuthDiscovery:
                              description: As in a Pod.
                              type: boolean
                            chapAuthSession:
                              description: As in a Pod.
                              type: boolean
                            fsType:
                              description: As in a Pod.
                              type: string
                            initiatorName:
                              description: As in a Pod.
                              type: string
                            iqn:
                              description: As in a Pod.
                              type: string
                            iscsiInterface:
                              description: As in a Pod.
                              type: string
                            lun:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            portals:
                              description: As in a Pod.
                              items:
                                type: string
                              type: array
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            targetPortal:
                              description: As in a Pod.
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                        name:
                          description: As in a Pod.
                          type: string
                        nfs:
                          description: As in a Pod.
                          properties:
                            path:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            server:
                              description: As in a Pod.
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          description: As in a Pod.
                          properties:
                            claimName:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            pdID:
                              description: As in a Pod.
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            volumeID:
                              description: As in a Pod.
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          description: As in a Pod.
                          properties:
                            defaultMode:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            sources:
                              description: As in a Pod.
                              items:
                                description: As in a Pod.
                                properties:
                                  clusterTrustBundle:
                                    description: As in a Pod.
                                    properties:
                                      labelSelector:
                                        description: As in a Pod.
                                        properties:
                                          matchExpressions:
                                            description: As in a Pod.
                                            items:
                                              description: As in a Pod.
                                              properties:
                                                key:
                                                  description: As in a Pod.
                                                  type: string
                                                operator:
                                                  description: As in a Pod.
                                                  type: string
                                                values:
                                                  description: As in a Pod.
                                                  items:
                                                    type: string
                                                  type: array
                                              required:
                                              - key
                                              - operator
                                              type: object
                                            type: array
                                          matchLabels:
                                            additionalProperties:
                                              type: string
                                            description: As in a Pod.
                                            type: object
                                        type: object
                                      name:
                                        description: As in a Pod.
                                        type: string
                                      optional:
                                        description: As in a Pod.
                                        type: boolean
                                      path:
                                        description: As in a Pod.
                                        type: string
                                      signerName:
                                        description: As in a Pod.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    description: As in a Pod.
                                    properties:
                                      items:
                                        description: As in a Pod.
                                        items:
                                          description: As in a Pod.
                                          properties:
                                            key:
                                              description: As in a Pod.
                                              type: string
                                            mode:
                                              description: As in a Pod.
                                              format: int32
                                              type: integer
                                            path:
                                              description: As in a Pod.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        description: As in a Pod.
                                        type: string
                                      optional:
                                        description: As in a Pod.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  downwardAPI:
                                    description: As in a Pod.
                                    properties:
                                      items:
                                        description: As in a Pod.
                                        items:
                                          description: As in a Pod.
                                          properties:
                                            fieldRef:
                                              description: As in a Pod.
                                              properties:
                                                apiVersion:
                                                  description: As in a Pod.
                                                  type: string
                                                fieldPath:
                                                  description: As in a Pod.
                                                  type: string
                                              required:
                                              - fieldPath
                                              type: object
                                            mode:
                                              description: As in a Pod.
                                              format: int32
                                              type: integer
                                            path:
                                              description: As in a Pod.
                                              type: string
                                            resourceFieldRef:
                                              description: As in a Pod.
                                              properties:
                                                containerName:
                                                  description: As in a Pod.
                                                  type: string
                                                divisor:
                                                  description: As in a Pod.
                                                  nullable: true
                                                  x-kubernetes-int-or-string: true
                                                resource:
                                                  description: As in a Pod.
                                                  type: string
                                              required:
                                              - resource
                                              type: object
                                          required:
                                          - path
                                          type: object
                                        type: array
                                    type: object
                                  secret:
                                    description: As in a Pod.
                                    properties:
                                      items:
                                        description: As in a Pod.
                                        items:
                                          description: As in a Pod.
                                          properties:
                                            key:
                                              description: As in a Pod.
                                              type: string
                                            mode:
                                              description: As in a Pod.
                                              format: int32
                                              type: integer
                                            path:
                                              description: As in a Pod.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        description: As in a Pod.
                                        type: string
                                      optional:
                                        description: As in a Pod.
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  serviceAccountToken:
                                    description: As in a Pod.
                                    properties:
                                      audience:
                                        description: As in a Pod.
                                        type: string
                                      expirationSeconds:
                                        description: As in a Pod.
                                        format: int64
                                        type: integer
                                      path:
                                        description: As in a Pod.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                          type: object
                        quobyte:
                          description: As in a Pod.
                          properties:
                            group:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            registry:
                              description: As in a Pod.
                              type: string
                            tenant:
                              description: As in a Pod.
                              type: string
                            user:
                              description: As in a Pod.
                              type: string
                            volume:
                              description: As in a Pod.
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            image:
                              description: As in a Pod.
                              type: string
                            keyring:
                              description: As in a Pod.
                              type: string
                            monitors:
                              description: As in a Pod.
                              items:
                                type: string
                              type: array
                            pool:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              description: As in a Pod.
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            gateway:
                              description: As in a Pod.
                              type: string
                            protectionDomain:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            sslEnabled:
                              description: As in a Pod.
                              type: boolean
                            storageMode:
                              description: As in a Pod.
                              type: string
                            storagePool:
                              description: As in a Pod.
                              type: string
                            system:
                              description: As in a Pod.
                              type: string
                            volumeName:
                              description: As in a Pod.
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                        secret:
                          description: As in a Pod.
                          properties:
                            defaultMode:
                              description: As in a Pod.
                              format: int32
                              type: integer
                            items:
                              description: As in a Pod.
                              items:
                                description: As in a Pod.
                                properties:
                                  key:
                                    description: As in a Pod.
                                    type: string
                                  mode:
                                    description: As in a Pod.
                                    format: int32
                                    type: integer
                                  path:
                                    description: As in a Pod.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            optional:
                              description: As in a Pod.
                              type: boolean
                            secretName:
                              description: As in a Pod.
                              type: string
                          type: object
                        storageos:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            readOnly:
                              description: As in a Pod.
                              type: boolean
                            secretRef:
                              description: As in a Pod.
                              properties:
                                name:
                                  description: As in a Pod.
                                  type: string
                              required:
                              - name
                              type: object
                            volumeName:
                              description: As in a Pod.
                              type: string
                            volumeNamespace:
                              description: As in a Pod.
                              type: string
                          type: object
                        vsphereVolume:
                          description: As in a Pod.
                          properties:
                            fsType:
                              description: As in a Pod.
                              type: string
                            storagePolicyID:
                              description: As in a Pod.
                              type: string
                            storagePolicyName:
                              description: As in a Pod.
                              type: string
                            volumePath:
                              description: As in a Pod.
                              type: string
                          required:
                          - volumePath
                          type: object
                      required:
                      - name
                      type: object
                    nullable: true
                    type: array
                type: object
              restartToken:
                description: >-
                  Any text. Changing it restarts a failed instance, which is how to restart from
                  Argo CD, Flux or Helm.
                maxLength: 256
                nullable: true
                type: string
              restartable:
                description: False forbids every restart, automatic ones too. Default true.
                nullable: true
                type: boolean
              run:
                description: >-
                  Raise it to do the same work again from the beginning, as a new instance.
                  Default 1.
                format: uint32
                maximum: 1000000000.0
                minimum: 1.0
                nullable: true
                type: integer
              schedule:
                description: Makes the job a template, with one instance for each scheduled time.
                nullable: true
                properties:
                  catchUp:
                    description: "Which of the times that were missed run: All, oldest first, or only the Latest. Default All."
                    enum:
                    - All
                    - Latest
                    - null
                    nullable: true
                    type: string
                  cron:
                    description: >-
                      Minute, hour, day, month and weekday, in the job's `timeZone`. A sixth field,
                      in front, is the second.
                    maxLength: 256
                    minLength: 1
                    type: string
                  dueWithin:
                    description: An instance that has not completed so long after its scheduled time is late.
                    maxLength: 32
                    nullable: true
                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                    title: Duration
                    type: string
                  except:
                    description: "Holidays: dates in the job's `timeZone`, such as \"2027-01-01\", on which nothing is scheduled."
                    items:
                      maxLength: 10
                      type: string
                    maxItems: 2000
                    type: array
                  inOrder:
                    description: True makes a failed or stopped instance hold the later ones back.
                    nullable: true
                    type: boolean
                  offset:
                    description: >-
                      Which scheduled time the parameter gets, counted from the one that runs. With
                      -1, Monday's run has Friday. Default 0.
                    format: int32
                    maximum: 100.0
                    minimum: -100.0
                    nullable: true
                    type: integer
                  parameter:
                    description: >-
                      The identifying parameter, of type date or timestamp, that gets the scheduled
                      time.
                    maxLength: 63
                    pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                    type: string
                  since:
                    description: A date or a time. Every scheduled time from then on runs, those in the past too.
                    maxLength: 64
                    nullable: true
                    type: string
                required:
                - cron
                - parameter
                type: object
              semaphore:
                description: A limit on running instances that it shares with other jobs of the namespace.
                nullable: true
                properties:
                  limit:
                    description: >-
                      An instance starts only while fewer than this many that name it are running.
                      Default 1.
                    format: uint32
                    maximum: 1000.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  name:
                    description: Its name.
                    maxLength: 63
                    pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                    type: string
                required:
                - name
                type: object
              steps:
                description: The steps, in order.
                items:
                  description: "One step: a chunk step, which has a `reader`, or else `sql`, `command`, `wait`, `move` or `pause`."
                  properties:
                    after:
                      description: "What it waits for; by default, the step above. `[]` starts it at once. A name waits for that step's success, and `{step: NAME, exit: PATTERN}` for an exit code, with `*` and `?`."
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 200
                      nullable: true
                      type: array
                    allowStartIfComplete:
                      description: True runs it again from its beginning whenever a person restarts the job.
                      nullable: true
                      type: boolean
                    assert:
                      description: Rules on `totals.NAME` that must hold when the input ends.
                      items:
                        description: A condition with the message to give when it does not hold.
                        properties:
                          message:
                            description: >-
                              What to say if it is not. By default, the rule itself. In an `assert`, `$(…)`
                              holds an expression.
                            nullable: true
                            type: string
                          rule:
                            description: The expression that must be true.
                            type: string
                        required:
                        - rule
                        type: object
                      maxItems: 64
                      type: array
                    atomic:
                      description: >-
                        True commits the whole step once, at its end. It is the default for a step with
                        `assert`, unless it only replaces rows.
                      nullable: true
                      type: boolean
                    chunkSize:
                      description: >-
                        Input records in each commit, fewer if they are very large. Without it, chunks
                        start at 1,000 and grow to 50,000 while each takes under a second.
                      format: uint32
                      maximum: 10000000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    command:
                      description: >-
                        A program and its arguments, run at least once. `$(…)` holds an expression. The
                        last JSON object that it prints is the step's outputs.
                      items:
                        type: string
                      maxItems: 256
                      minItems: 1
                      nullable: true
                      type: array
                    continueOnFailure:
                      description: True lets the job go on, and complete, although this step has failed.
                      nullable: true
                      type: boolean
                    exitCodes:
                      description: "The exit code of a success, for `after` to branch on: that of the first rule that holds, or else COMPLETED."
                      items:
                        description: An exit code, and when a step that succeeds gets it.
                        properties:
                          code:
                            description: The exit code.
                            maxLength: 128
                            minLength: 1
                            pattern: ^[^\x00-\x1f*?]+$
                            type: string
                          if:
                            description: "A condition, which sees this step as `step`: `step.skipped > 0`, `step.outputs.KEY == 1`."
                            type: string
                        required:
                        - code
                        - if
                        type: object
                      maxItems: 32
                      type: array
                    if:
                      description: The step is omitted unless this expression is true.
                      nullable: true
                      type: string
                    logOutput:
                      description: >-
                        Whether the log shows what its programs print, which may quote records. By
                        default, only outside a pod.
                      nullable: true
                      type: boolean
                    move:
                      description: Moves files, such as input to an archive.
                      nullable: true
                      properties:
                        from:
                          description: A file or a glob. `$(…)` holds an expression.
                          minLength: 1
                          type: string
                        strict:
                          description: Whether the step fails if there is no such file. Default true.
                          nullable: true
                          type: boolean
                        to:
                          description: >-
                            The new name. It is a folder if it is one already, if it ends in a slash, or if
                            `from` is a glob.
                          minLength: 1
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    name:
                      description: The step's name. It must stay the same once the step has committed.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                      type: string
                    onEmpty:
                      description: "`Fail` fails a step that has read no record. Default Complete."
                      enum:
                      - Complete
                      - Fail
                      - null
                      nullable: true
                      type: string
                    partition:
                      description: Splits the input among threads or pods. Order between partitions is not kept.
                      nullable: true
                      properties:
                        count:
                          description: >-
                            The most partitions to make. Once one has committed, a restart keeps those that
                            there are.
                          format: uint32
                          maximum: 256.0
                          minimum: 1.0
                          type: integer
                        pods:
                          description: >-
                            How many pods share them, the runner's included. Default 1. `tranche run` uses
                            threads only.
                          format: uint32
                          maximum: 64.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                      required:
                      - count
                      type: object
                    pause:
                      description: Stops the job here until someone restarts it.
                      nullable: true
                      properties:
                        message:
                          description: What the status says meanwhile.
                          maxLength: 1024
                          nullable: true
                          type: string
                      type: object
                    processors:
                      description: What is done to each item, in order.
                      items:
                        description: One thing that is done to each item.
                        properties:
                          custom:
                            description: A processor of the user's own runner.
                            nullable: true
                            properties:
                              config:
                                description: Its own settings.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              name:
                                description: The name that it is registered under.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          exec:
                            description: Has a program change, filter or reject each item.
                            nullable: true
                            properties:
                              command:
                                description: The program and its arguments. `$(…)` holds an expression.
                                items:
                                  type: string
                                maxItems: 256
                                minItems: 1
                                type: array
                              rate:
                                description: The most items a second, over all partitions.
                                format: double
                                maximum: 1000000.0
                                minimum: 0.001
                                nullable: true
                                type: number
                              timeout:
                                description: How long it may take over one line. Default 5m.
                                maxLength: 32
                                nullable: true
                                pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                title: Duration
                                type: string
                            required:
                            - command
                            type: object
                          filter:
                            description: Keeps the items for which this expression is true. The others count as filtered.
                            nullable: true
                            type: string
                          lookup:
                            description: Adds the columns of the one row that a query finds.
                            nullable: true
                            properties:
                              allowNoRows:
                                description: >-
                                  True makes the columns null where no row matches. By default, that is a
                                  `noRows` error.
                                nullable: true
                                type: boolean
                              args:
                                description: An expression for each argument.
                                items:
                                  type: string
                                maxItems: 1000
                                type: array
                              connection:
                                description: The connection's name. It may be left out if the job has at most one.
                                nullable: true
                                type: string
                              query:
                                description: One SELECT, with `$1`, `$2` and so on for its arguments.
                                minLength: 1
                                type: string
                            required:
                            - query
                            type: object
                          set:
                            additionalProperties:
                              type: string
                            description: >-
                              Gives each named field the value of an expression, and adds it if it is new.
                              Every expression sees the item as it was before.
                            maxProperties: 1024
                            minProperties: 1
                            nullable: true
                            type: object
                          unset:
                            description: Removes these fields.
                            items:
                              type: string
                            maxItems: 1024
                            minItems: 1
                            nullable: true
                            type: array
                          validate:
                            description: >-
                              Rejects the items for which a rule is false or null, with an error of class
                              `validation`.
                            nullable: true
                            properties:
                              message:
                                description: >-
                                  What to say if it is not. By default, the rule itself. In an `assert`, `$(…)`
                                  holds an expression.
                                nullable: true
                                type: string
                              rule:
                                description: The expression that must be true.
                                type: string
                            required:
                            - rule
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of filter, validate, set, unset, lookup, exec, custom
                          rule: "(has(self.filter) ? 1 : 0) + (has(self.validate) ? 1 : 0) + (has(self.set) ? 1 : 0) + (has(self.unset) ? 1 : 0) + (has(self.lookup) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      maxItems: 64
                      type: array
                    reader:
                      description: Where the records come from.
                      nullable: true
                      properties:
                        custom:
                          description: A reader of the user's own runner.
                          nullable: true
                          properties:
                            config:
                              description: Its own settings.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: The name that it is registered under.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        exec:
                          description: Reads what a program prints.
                          nullable: true
                          properties:
                            command:
                              description: The program and its arguments. `$(…)` holds an expression.
                              items:
                                type: string
                              maxItems: 256
                              minItems: 1
                              type: array
                            rate:
                              description: The most items a second, over all partitions.
                              format: double
                              maximum: 1000000.0
                              minimum: 0.001
                              nullable: true
                              type: number
                            timeout:
                              description: How long it may take over one line. Default 5m.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                          required:
                          - command
                          type: object
                        file:
                          description: Reads files.
                          nullable: true
                          properties:
                            cobol:
                              description: Reads records as a COBOL copybook lays them out. It needs `encoding`.
                              nullable: true
                              properties:
                                copybook:
                                  description: The copybook's text, in fixed or free format.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                copybookFile:
                                  description: The path or URL of the copybook.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                floats:
                                  description: >-
                                    The form of `COMP-1` and `COMP-2`. An EBCDIC file needs it, unless its floats
                                    can only be IEEE's.
                                  enum:
                                  - Ibm
                                  - Ieee
                                  - null
                                  nullable: true
                                  type: string
                                framing:
                                  description: Where a record ends. `Fixed`, the default, gives each the length of the longest.
                                  enum:
                                  - Fixed
                                  - Lines
                                  - Rdw
                                  - RdwLittleEndian
                                  - null
                                  nullable: true
                                  type: string
                                odoSlide:
                                  description: >-
                                    Whether the fields after an `OCCURS DEPENDING ON` come right after its last
                                    element, and not after the room for all. By default they do in a short record behind
                                    an RDW.
                                  nullable: true
                                  type: boolean
                                when:
                                  additionalProperties:
                                    type: string
                                  description: >-
                                    For an item that has or is a `REDEFINES`, the expression that says in which
                                    records it applies.
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: needs exactly one of copybook, copybookFile
                                rule: "(has(self.copybook) ? 1 : 0) + (has(self.copybookFile) ? 1 : 0) == 1"
                            decrypt:
                              description: Decrypts PGP files, and checks their signatures.
                              nullable: true
                              properties:
                                key:
                                  description: Your private key, or several.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: The Secret that holds it.
                                      properties:
                                        key:
                                          description: The key in it.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: The Secret's name.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                                passphrase:
                                  description: The passphrase of `key`, or without one that of the message.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: The Secret that holds it.
                                      properties:
                                        key:
                                          description: The key in it.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: The Secret's name.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                                signedBy:
                                  description: The senders' public keys. Each file must be signed by one of them.
                                  nullable: true
                                  properties:
                                    secretKeyRef:
                                      description: The Secret that holds it.
                                      properties:
                                        key:
                                          description: The key in it.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                        name:
                                          description: The Secret's name.
                                          maxLength: 253
                                          minLength: 1
                                          type: string
                                      required:
                                      - key
                                      - name
                                      type: object
                                  required:
                                  - secretKeyRef
                                  type: object
                              type: object
                            delimited:
                              description: Reads values with a separator between them, as in CSV.
                              nullable: true
                              properties:
                                comment:
                                  description: Lines that begin with this are passed over.
                                  maxLength: 16
                                  minLength: 1
                                  nullable: true
                                  type: string
                                delimiter:
                                  description: "What stands between two values: one character or several. By default, the comma, semicolon, tab or bar that the file uses."
                                  maxLength: 16
                                  minLength: 1
                                  nullable: true
                                  type: string
                                escape:
                                  description: >-
                                    A character that makes the quote, delimiter, line break or escape after it
                                    plain text. A doubled quote always is.
                                  maxLength: 1
                                  minLength: 1
                                  nullable: true
                                  type: string
                                header:
                                  description: >-
                                    Whether the first row names the columns. It does by default, unless `names` is
                                    given. In `records` it does not by default, and true means the first line that is
                                    of no other type.
                                  nullable: true
                                  type: boolean
                                names:
                                  description: The names of all columns, in order.
                                  items:
                                    type: string
                                  maxItems: 10000
                                  type: array
                                quote:
                                  description: "The character around a value that holds a delimiter or a line break: `\"` by default. Empty means none."
                                  maxLength: 1
                                  nullable: true
                                  type: string
                                ragged:
                                  description: >-
                                    True accepts rows with fewer values than columns, whose other fields are null,
                                    and with more, which are left out.
                                  nullable: true
                                  type: boolean
                              type: object
                            encoding:
                              description: >-
                                The encoding, such as `windows-1252` or EBCDIC's `cp037`. It is UTF-8 by
                                default. A byte order mark overrules it.
                              nullable: true
                              type: string
                            entries:
                              description: >-
                                A glob that picks the entries of an archive, by default all. Without a slash,
                                it matches in any folder.
                              minLength: 1
                              nullable: true
                              type: string
                            excel:
                              description: Reads a sheet of an Excel workbook.
                              nullable: true
                              properties:
                                header:
                                  description: >-
                                    Whether the first row names the columns. It does by default, unless `names` is
                                    given.
                                  nullable: true
                                  type: boolean
                                names:
                                  description: The names of all columns, in order.
                                  items:
                                    type: string
                                  maxItems: 10000
                                  type: array
                                range:
                                  description: "The cells to read, header included, such as `B3:F100`. What is left out is open: `B3:F`, `B:F` or `B3`."
                                  maxLength: 32
                                  minLength: 1
                                  nullable: true
                                  type: string
                                sheet:
                                  description: The sheet's name. By default, the only visible one that has data.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            fields:
                              description: >-
                                The fields of each item. Other columns are left out. Without it, each column is
                                a field.
                              items:
                                description: One field of an item.
                                properties:
                                  column:
                                    description: Its name in the input, if that is another.
                                    nullable: true
                                    type: string
                                  decimalSeparator:
                                    description: The character between a number's whole part and its fraction.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  default:
                                    description: What stands in for null, written as in the input.
                                    nullable: true
                                    type: string
                                  format:
                                    description: How a date or a timestamp is written, such as `%d/%m/%Y`.
                                    nullable: true
                                    type: string
                                  groupSeparator:
                                    description: The character between a number's groups of digits.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  impliedDecimals:
                                    description: "How many of a number's last digits are its fraction: with 2, `1050` is 10.50."
                                    format: uint8
                                    maximum: 38.0
                                    minimum: 0.0
                                    nullable: true
                                    type: integer
                                  name:
                                    description: The name that expressions and writers know it by.
                                    minLength: 1
                                    type: string
                                  nullIf:
                                    description: Values that mean null, such as `NA`.
                                    items:
                                      type: string
                                    maxItems: 64
                                    type: array
                                  range:
                                    description: "Where it stands in a fixed-width record, counted from 1 with both ends included: `1-10`, `7`, or `43-` for the rest of the line."
                                    nullable: true
                                    type: string
                                  required:
                                    description: True makes null an error of the record. False lets the whole column be missing.
                                    nullable: true
                                    type: boolean
                                  trim:
                                    description: >-
                                      Whether white space around text is removed. By default it is kept, except in
                                      fixed-width records.
                                    nullable: true
                                    type: boolean
                                  type:
                                    description: >-
                                      Its type. By default, that of the table's column of the same name, or else
                                      `string`.
                                    enum:
                                    - string
                                    - int
                                    - decimal
                                    - float
                                    - bool
                                    - date
                                    - timestamp
                                    - json
                                    - bytes
                                    - null
                                    nullable: true
                                    type: string
                                required:
                                - name
                                type: object
                              maxItems: 1600
                              type: array
                            fixedWidth:
                              description: Reads lines in which each field has its own `range`.
                              nullable: true
                              properties:
                                ragged:
                                  description: >-
                                    True accepts lines that end before or after the last range. A number or date
                                    must still be whole.
                                  nullable: true
                                  type: boolean
                                unit:
                                  description: "What ranges and `recordLength` count: `chars` (the default), or `bytes` of the file's encoding."
                                  enum:
                                  - chars
                                  - bytes
                                  - null
                                  nullable: true
                                  type: string
                              type: object
                            group:
                              description: Makes one item of several lines of `records`.
                              nullable: true
                              properties:
                                end:
                                  description: The type of its last record. Without it, a group ends before the next one.
                                  nullable: true
                                  type: string
                                start:
                                  description: The type of a group's first record.
                                  type: string
                              required:
                              - start
                              type: object
                            json:
                              description: Reads the objects of a JSON array.
                              nullable: true
                              properties:
                                keyField:
                                  description: >-
                                    Reads the members of an object in place of an array, and gives each one's key
                                    to the field of this name.
                                  minLength: 1
                                  nullable: true
                                  type: string
                                pointer:
                                  description: Where the array is, such as `/data/items`. By default it is the whole document.
                                  nullable: true
                                  type: string
                              type: object
                            jsonLines:
                              description: Reads one JSON object a line.
                              nullable: true
                              type: object
                            linesToSkip:
                              description: How many lines to pass over at the top of each file, before all else.
                              format: uint32
                              minimum: 0.0
                              nullable: true
                              type: integer
                            linesToSkipAtEnd:
                              description: >-
                                How many lines to pass over at the end of each file, counted back from the last
                                one that is not empty.
                              format: uint32
                              maximum: 1000.0
                              minimum: 0.0
                              nullable: true
                              type: integer
                            nullIf:
                              description: >-
                                Values that mean null in every field, such as `N/A`. A field's own `nullIf`
                                adds to them.
                              items:
                                type: string
                              maxItems: 64
                              type: array
                            parquet:
                              description: Reads Parquet. Only the columns in `fields` are decoded.
                              nullable: true
                              type: object
                            path:
                              description: >-
                                A file, or a glob whose files are read in the order of their names. `$(…)`
                                holds an expression. It may be an `s3://`, `gs://` or `az://` URL. gzip, zstd, ZIP
                                and tar are unpacked, whatever the name.
                              minLength: 1
                              type: string
                            recordLength:
                              description: >-
                                The length of each fixed-width record. Line ends between records are then
                                optional.
                              format: uint32
                              maximum: 100000.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            records:
                              description: Reads lines of several types, each known by a pattern.
                              items:
                                description: One of several kinds of line in a file.
                                properties:
                                  delimited:
                                    description: >-
                                      The line is values with a separator between them. The first one is the type's
                                      own mark.
                                    nullable: true
                                    properties:
                                      comment:
                                        description: Lines that begin with this are passed over.
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      delimiter:
                                        description: "What stands between two values: one character or several. By default, the comma, semicolon, tab or bar that the file uses."
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      escape:
                                        description: >-
                                          A character that makes the quote, delimiter, line break or escape after it
                                          plain text. A doubled quote always is.
                                        maxLength: 1
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      header:
                                        description: >-
                                          Whether the first row names the columns. It does by default, unless `names` is
                                          given. In `records` it does not by default, and true means the first line that is
                                          of no other type.
                                        nullable: true
                                        type: boolean
                                      names:
                                        description: The names of all columns, in order.
                                        items:
                                          type: string
                                        maxItems: 10000
                                        type: array
                                      quote:
                                        description: "The character around a value that holds a delimiter or a line break: `\"` by default. Empty means none."
                                        maxLength: 1
                                        nullable: true
                                        type: string
                                      ragged:
                                        description: >-
                                          True accepts rows with fewer values than columns, whose other fields are null,
                                          and with more, which are left out.
                                        nullable: true
                                        type: boolean
                                    type: object
                                  fields:
                                    description: >-
                                      The fields of its items. A record without these, `delimited.names` or
                                      `delimited.header` is filtered.
                                    items:
                                      description: One field of an item.
                                      properties:
                                        column:
                                          description: Its name in the input, if that is another.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: The character between a number's whole part and its fraction.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        default:
                                          description: What stands in for null, written as in the input.
                                          nullable: true
                                          type: string
                                        format:
                                          description: How a date or a timestamp is written, such as `%d/%m/%Y`.
                                          nullable: true
                                          type: string
                                        groupSeparator:
                                          description: The character between a number's groups of digits.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: "How many of a number's last digits are its fraction: with 2, `1050` is 10.50."
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: The name that expressions and writers know it by.
                                          minLength: 1
                                          type: string
                                        nullIf:
                                          description: Values that mean null, such as `NA`.
                                          items:
                                            type: string
                                          maxItems: 64
                                          type: array
                                        range:
                                          description: "Where it stands in a fixed-width record, counted from 1 with both ends included: `1-10`, `7`, or `43-` for the rest of the line."
                                          nullable: true
                                          type: string
                                        required:
                                          description: True makes null an error of the record. False lets the whole column be missing.
                                          nullable: true
                                          type: boolean
                                        trim:
                                          description: >-
                                            Whether white space around text is removed. By default it is kept, except in
                                            fixed-width records.
                                          nullable: true
                                          type: boolean
                                        type:
                                          description: >-
                                            Its type. By default, that of the table's column of the same name, or else
                                            `string`.
                                          enum:
                                          - string
                                          - int
                                          - decimal
                                          - float
                                          - bool
                                          - date
                                          - timestamp
                                          - json
                                          - bytes
                                          - null
                                          nullable: true
                                          type: string
                                      required:
                                      - name
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  fixedWidth:
                                    description: The line is values that each have their own `range`.
                                    nullable: true
                                    properties:
                                      ragged:
                                        description: >-
                                          True accepts lines that end before or after the last range. A number or date
                                          must still be whole.
                                        nullable: true
                                        type: boolean
                                      unit:
                                        description: "What ranges and `recordLength` count: `chars` (the default), or `bytes` of the file's encoding."
                                        enum:
                                        - chars
                                        - bytes
                                        - null
                                        nullable: true
                                        type: string
                                    type: object
                                  match:
                                    description: >-
                                      The pattern of its lines, in which `*` is any text and `?` any one character.
                                      The most specific one wins.
                                    maxLength: 256
                                    minLength: 1
                                    type: string
                                  name:
                                    description: What expressions see as `record`.
                                    maxLength: 63
                                    minLength: 1
                                    type: string
                                  parent:
                                    description: >-
                                      The type whose last record expressions see as `parent`. If that record is
                                      skipped, so is this one.
                                    nullable: true
                                    type: string
                                required:
                                - match
                                - name
                                type: object
                              maxItems: 64
                              minItems: 1
                              type: array
                            strict:
                              description: >-
                                False makes a missing file, or a glob with no match, an empty input. By default
                                it fails the step.
                              nullable: true
                              type: boolean
                            xml:
                              description: Reads elements of an XML document.
                              nullable: true
                              properties:
                                fragments:
                                  description: "The elements that are items: `Ntry` in any namespace, `{URI}Ntry` in one, or `Stmt/Ntry` under one parent."
                                  items:
                                    type: string
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                              required:
                              - fragments
                              type: object
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: >-
                              needs exactly one of delimited, fixedWidth, records, json, jsonLines, xml,
                              parquet, cobol, excel
                            rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.records) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.cobol) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                          - message: group needs records
                            rule: "!has(self.group) || has(self.records)"
                        postgres:
                          description: Reads the rows of a query.
                          nullable: true
                          properties:
                            args:
                              description: An expression for each argument.
                              items:
                                type: string
                              maxItems: 1000
                              type: array
                            connection:
                              description: The connection's name. It may be left out if the job has at most one.
                              nullable: true
                              type: string
                            key:
                              description: >-
                                Columns of the query that together are unique and never null. A restart goes on
                                after the last committed key.
                              items:
                                type: string
                              maxItems: 32
                              minItems: 1
                              type: array
                            query:
                              description: >-
                                One SELECT, with `$1`, `$2` and so on for its arguments. Each of its columns is
                                a field.
                              minLength: 1
                              type: string
                          required:
                          - key
                          - query
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of file, postgres, exec, custom
                        rule: "(has(self.file) ? 1 : 0) + (has(self.postgres) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                    retry:
                      description: Which errors are tried again. By default, transient ones, three times in all.
                      nullable: true
                      properties:
                        backoff:
                          description: The wait between tries.
                          nullable: true
                          properties:
                            initial:
                              description: The first wait. Default 200ms.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                            max:
                              description: The longest wait. Default 30s.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                              title: Duration
                              type: string
                            multiplier:
                              description: What each wait is multiplied by. Default 2.
                              format: double
                              maximum: 100.0
                              minimum: 1.0
                              nullable: true
                              type: number
                          type: object
                        custom:
                          description: A policy of the user's own runner, in place of all other settings.
                          nullable: true
                          properties:
                            config:
                              description: Its own settings.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: The name that it is registered under.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        errors:
                          description: The error classes to retry. Default [transient].
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          nullable: true
                          type: array
                        except:
                          description: Classes not to retry. The most specific entry of the two lists wins.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          type: array
                        maxAttempts:
                          description: "How many tries in all: 3, the default, means three calls."
                          format: uint32
                          maximum: 10000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                      type: object
                    sessions:
                      description: >-
                        The most connections that write at once. By default, a large load uses a second
                        one if the server has room. More than one is used only where that cannot change
                        the result.
                      format: uint32
                      maximum: 16.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    skip:
                      description: "Which bad records are set aside. By default, none: the first one fails the step."
                      nullable: true
                      properties:
                        custom:
                          description: >-
                            A policy of the user's own runner, in place of `errors`. It also gives the
                            default of `limit`.
                          nullable: true
                          properties:
                            config:
                              description: Its own settings.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            name:
                              description: The name that it is registered under.
                              maxLength: 253
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        errors:
                          description: "The error classes to skip: parse, validation, expression, constraint, data, noRows, transient, a class below one of them such as constraint.unique, or sqlstate.CODE."
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        except:
                          description: Classes not to skip. The most specific entry of the two lists wins.
                          items:
                            maxLength: 128
                            pattern: >-
                              ^(parse|parse\.columns|parse\.value|parse\.encoding|parse\.pattern|validation|expression|constraint|constraint\.unique|constraint\.foreignKey|constraint\.check|constraint\.notNull|data|noRows|transient|transient\.deadlock|transient\.serialization|transient\.lock|transient\.timeout|transient\.connection|sqlstate\.[0-9A-Z]{5}|custom(\.[A-Za-z0-9_]+)*)$
                            title: ErrorClass
                            type: string
                          maxItems: 64
                          type: array
                        limit:
                          description: >-
                            How many records the step may skip, over all executions of the instance.
                            Default 10.
                          format: uint64
                          minimum: 0.0
                          nullable: true
                          type: integer
                        writers:
                          description: >-
                            Writers that get each skip in the same commit, as an item with file, line,
                            phase, class, message and text.
                          items:
                            description: Where a step's items go.
                            properties:
                              custom:
                                description: A writer of the user's own runner.
                                nullable: true
                                properties:
                                  config:
                                    description: Its own settings.
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  connection:
                                    description: The connection in whose transaction it writes, if it writes to PostgreSQL.
                                    nullable: true
                                    type: string
                                  name:
                                    description: The name that it is registered under.
                                    maxLength: 253
                                    minLength: 1
                                    type: string
                                required:
                                - name
                                type: object
                              exec:
                                description: Gives the items to a program, each at least once and with an idempotency key.
                                nullable: true
                                properties:
                                  command:
                                    description: The program and its arguments. `$(…)` holds an expression.
                                    items:
                                      type: string
                                    maxItems: 256
                                    minItems: 1
                                    type: array
                                  rate:
                                    description: The most items a second, over all partitions.
                                    format: double
                                    maximum: 1000000.0
                                    minimum: 0.001
                                    nullable: true
                                    type: number
                                  timeout:
                                    description: How long it may take over one line. Default 5m.
                                    maxLength: 32
                                    nullable: true
                                    pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                    title: Duration
                                    type: string
                                required:
                                - command
                                type: object
                              file:
                                description: Writes a file.
                                nullable: true
                                properties:
                                  delimited:
                                    description: Writes CSV or the like.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: "True writes a row in which every value is null. Default: a data error."
                                        nullable: true
                                        type: boolean
                                      delimiter:
                                        description: Default `,`.
                                        maxLength: 16
                                        minLength: 1
                                        nullable: true
                                        type: string
                                      formulas:
                                        description: "For text that a spreadsheet would run: Escape puts `'` before it, Keep does not. Default: a data error."
                                        enum:
                                        - Escape
                                        - Keep
                                        - null
                                        nullable: true
                                        type: string
                                      header:
                                        description: False leaves out the line of column names.
                                        nullable: true
                                        type: boolean
                                      quote:
                                        description: Default `"`.
                                        maxLength: 1
                                        minLength: 1
                                        nullable: true
                                        type: string
                                    type: object
                                  encoding:
                                    description: Such as `windows-1252` or `cp037`. Default UTF-8.
                                    nullable: true
                                    type: string
                                  encrypt:
                                    description: Encrypts the file with PGP.
                                    nullable: true
                                    properties:
                                      armor:
                                        description: True writes ASCII armor, as a name that ends in `.asc` does by default.
                                        nullable: true
                                        type: boolean
                                      passphrase:
                                        description: The passphrase of `signWith`.
                                        nullable: true
                                        properties:
                                          secretKeyRef:
                                            description: The Secret that holds it.
                                            properties:
                                              key:
                                                description: The key in it.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: The Secret's name.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                      signWith:
                                        description: Your private key, to sign with.
                                        nullable: true
                                        properties:
                                          secretKeyRef:
                                            description: The Secret that holds it.
                                            properties:
                                              key:
                                                description: The key in it.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: The Secret's name.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                      to:
                                        description: The recipients' public keys.
                                        properties:
                                          secretKeyRef:
                                            description: The Secret that holds it.
                                            properties:
                                              key:
                                                description: The key in it.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                              name:
                                                description: The Secret's name.
                                                maxLength: 253
                                                minLength: 1
                                                type: string
                                            required:
                                            - key
                                            - name
                                            type: object
                                        required:
                                        - secretKeyRef
                                        type: object
                                    required:
                                    - to
                                    type: object
                                    x-kubernetes-validations:
                                    - message: passphrase needs signWith
                                      rule: "!has(self.passphrase) || has(self.signWith)"
                                  excel:
                                    description: Writes an Excel workbook.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: "True writes a row in which every value is null. Default: a data error."
                                        nullable: true
                                        type: boolean
                                      header:
                                        description: False leaves out the row of column names.
                                        nullable: true
                                        type: boolean
                                      sheet:
                                        description: Default `Sheet1`.
                                        maxLength: 31
                                        minLength: 1
                                        nullable: true
                                        type: string
                                    type: object
                                  fields:
                                    description: "What is written, in order. Default: all of the item's fields."
                                    items:
                                      description: One value of a written record.
                                      properties:
                                        align:
                                          description: "Fixed width. Default: Right for numbers, else Left."
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: Default `.`.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: For a date or timestamp, such as `%d/%m/%Y`.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: With 2, 10.5 is written `1050`.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: >-
                                            The item's field, or in a header or a footer that of `first`. Optional with a
                                            `value`.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: "Fixed width: what fills it. Default a space."
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: A number's decimal places. It is never rounded.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: "Fixed width: its positions, such as `1-10`."
                                          nullable: true
                                          type: string
                                        value:
                                          description: An expression to write in its place.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  fixedWidth:
                                    description: Writes each field at its `range`.
                                    nullable: true
                                    properties:
                                      allowEmpty:
                                        description: "True writes the empty string as blanks, like null, and blank rows. Default: a data error."
                                        nullable: true
                                        type: boolean
                                      unit:
                                        description: What ranges count. Default chars.
                                        enum:
                                        - chars
                                        - bytes
                                        - null
                                        nullable: true
                                        type: string
                                    type: object
                                  footer:
                                    description: Text after the records, like `header`.
                                    nullable: true
                                    type: string
                                  footerFields:
                                    description: A record after the items. It sees what `header` does.
                                    items:
                                      description: One value of a written record.
                                      properties:
                                        align:
                                          description: "Fixed width. Default: Right for numbers, else Left."
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: Default `.`.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: For a date or timestamp, such as `%d/%m/%Y`.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: With 2, 10.5 is written `1050`.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: >-
                                            The item's field, or in a header or a footer that of `first`. Optional with a
                                            `value`.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: "Fixed width: what fills it. Default a space."
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: A number's decimal places. It is never rounded.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: "Fixed width: its positions, such as `1-10`."
                                          nullable: true
                                          type: string
                                        value:
                                          description: An expression to write in its place.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  groups:
                                    description: Batches of items within a file. Each entry lies inside the one before it.
                                    items:
                                      description: >-
                                        Neighbouring items that have the same value, with a header and a footer of
                                        their own.
                                      properties:
                                        by:
                                          description: An expression, or a list of them. Items with the same value must come together.
                                          type: string
                                        element:
                                          description: "XML: the element around the group."
                                          nullable: true
                                          type: string
                                        footerFields:
                                          description: A record after the group's items.
                                          items:
                                            description: One value of a written record.
                                            properties:
                                              align:
                                                description: "Fixed width. Default: Right for numbers, else Left."
                                                enum:
                                                - Left
                                                - Right
                                                - null
                                                nullable: true
                                                type: string
                                              column:
                                                description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                                nullable: true
                                                type: string
                                              decimalSeparator:
                                                description: Default `.`.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              format:
                                                description: For a date or timestamp, such as `%d/%m/%Y`.
                                                nullable: true
                                                type: string
                                              impliedDecimals:
                                                description: With 2, 10.5 is written `1050`.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              name:
                                                description: >-
                                                  The item's field, or in a header or a footer that of `first`. Optional with a
                                                  `value`.
                                                minLength: 1
                                                type: string
                                              pad:
                                                description: "Fixed width: what fills it. Default a space."
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              places:
                                                description: A number's decimal places. It is never rounded.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              range:
                                                description: "Fixed width: its positions, such as `1-10`."
                                                nullable: true
                                                type: string
                                              value:
                                                description: An expression to write in its place.
                                                nullable: true
                                                type: string
                                            type: object
                                          maxItems: 1600
                                          type: array
                                        headerFields:
                                          description: A record before the group's items.
                                          items:
                                            description: One value of a written record.
                                            properties:
                                              align:
                                                description: "Fixed width. Default: Right for numbers, else Left."
                                                enum:
                                                - Left
                                                - Right
                                                - null
                                                nullable: true
                                                type: string
                                              column:
                                                description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                                nullable: true
                                                type: string
                                              decimalSeparator:
                                                description: Default `.`.
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              format:
                                                description: For a date or timestamp, such as `%d/%m/%Y`.
                                                nullable: true
                                                type: string
                                              impliedDecimals:
                                                description: With 2, 10.5 is written `1050`.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              name:
                                                description: >-
                                                  The item's field, or in a header or a footer that of `first`. Optional with a
                                                  `value`.
                                                minLength: 1
                                                type: string
                                              pad:
                                                description: "Fixed width: what fills it. Default a space."
                                                maxLength: 1
                                                minLength: 1
                                                nullable: true
                                                type: string
                                              places:
                                                description: A number's decimal places. It is never rounded.
                                                format: uint8
                                                maximum: 38.0
                                                minimum: 0.0
                                                nullable: true
                                                type: integer
                                              range:
                                                description: "Fixed width: its positions, such as `1-10`."
                                                nullable: true
                                                type: string
                                              value:
                                                description: An expression to write in its place.
                                                nullable: true
                                                type: string
                                            type: object
                                          maxItems: 1600
                                          type: array
                                        if:
                                          description: An item for which this is not true is in no group at this depth or below.
                                          nullable: true
                                          type: string
                                      required:
                                      - by
                                      type: object
                                    maxItems: 8
                                    type: array
                                  header:
                                    description: >-
                                      Text before the records. Its `$(…)` sees the file's `count`, `totals`, `first`,
                                      `number` and `groupCount`.
                                    nullable: true
                                    type: string
                                  headerFields:
                                    description: A record before the items. It sees what `header` does.
                                    items:
                                      description: One value of a written record.
                                      properties:
                                        align:
                                          description: "Fixed width. Default: Right for numbers, else Left."
                                          enum:
                                          - Left
                                          - Right
                                          - null
                                          nullable: true
                                          type: string
                                        column:
                                          description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                          nullable: true
                                          type: string
                                        decimalSeparator:
                                          description: Default `.`.
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        format:
                                          description: For a date or timestamp, such as `%d/%m/%Y`.
                                          nullable: true
                                          type: string
                                        impliedDecimals:
                                          description: With 2, 10.5 is written `1050`.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        name:
                                          description: >-
                                            The item's field, or in a header or a footer that of `first`. Optional with a
                                            `value`.
                                          minLength: 1
                                          type: string
                                        pad:
                                          description: "Fixed width: what fills it. Default a space."
                                          maxLength: 1
                                          minLength: 1
                                          nullable: true
                                          type: string
                                        places:
                                          description: A number's decimal places. It is never rounded.
                                          format: uint8
                                          maximum: 38.0
                                          minimum: 0.0
                                          nullable: true
                                          type: integer
                                        range:
                                          description: "Fixed width: its positions, such as `1-10`."
                                          nullable: true
                                          type: string
                                        value:
                                          description: An expression to write in its place.
                                          nullable: true
                                          type: string
                                      type: object
                                    maxItems: 1600
                                    type: array
                                  json:
                                    description: Writes an array of objects.
                                    nullable: true
                                    type: object
                                  jsonLines:
                                    description: Writes one object a line.
                                    nullable: true
                                    type: object
                                  lineEnding:
                                    description: Default LF. NEL is for EBCDIC on z/OS.
                                    enum:
                                    - LF
                                    - CRLF
                                    - NEL
                                    - null
                                    nullable: true
                                    type: string
                                  overwrite:
                                    description: True replaces a file that is there. By default that fails the step.
                                    nullable: true
                                    type: boolean
                                  padTo:
                                    description: "Fixed width: fills the last block of lines."
                                    nullable: true
                                    properties:
                                      lines:
                                        description: The file's lines come to a multiple of this.
                                        format: uint32
                                        maximum: 10000.0
                                        minimum: 1.0
                                        type: integer
                                      with:
                                        description: What they are made of.
                                        maxLength: 1
                                        minLength: 1
                                        type: string
                                    required:
                                    - lines
                                    - with
                                    type: object
                                  parquet:
                                    description: Writes Parquet.
                                    nullable: true
                                    type: object
                                  path:
                                    description: "`$(…)` holds an expression; with `item` in it, each value gets a file. A name that ends in `.gz`, `.zst`, `.zip` or `.tar` is packed so."
                                    minLength: 1
                                    type: string
                                  xml:
                                    description: Writes one element an item.
                                    nullable: true
                                    properties:
                                      fragment:
                                        description: Each item's element. Default `item`.
                                        nullable: true
                                        type: string
                                      root:
                                        description: The element, or path such as `Document/List`, around the items. Default `items`.
                                        nullable: true
                                        type: string
                                      xmlns:
                                        description: The document's default namespace.
                                        nullable: true
                                        type: string
                                    type: object
                                required:
                                - path
                                type: object
                                x-kubernetes-validations:
                                - message: needs exactly one of delimited, fixedWidth, json, jsonLines, xml, parquet, excel
                                  rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                                - message: fixedWidth needs fields
                                  rule: "!has(self.fixedWidth) || has(self.fields)"
                              forEach:
                                description: >-
                                  An expression that gives a list. Each element is written in the item's place,
                                  and is seen as `each`.
                                nullable: true
                                type: string
                              if:
                                description: >-
                                  Gives this writer only the items for which the expression is true. An item that
                                  no writer takes is filtered.
                                nullable: true
                                type: string
                              postgres:
                                description: Writes to PostgreSQL.
                                nullable: true
                                properties:
                                  allowRemoval:
                                    description: >-
                                      True lets others remove the rows before the job has completed, as the consumer
                                      of a queue does. By default, that fails the job with `TargetChanged`.
                                    nullable: true
                                    type: boolean
                                  columns:
                                    additionalProperties:
                                      type: string
                                    description: >-
                                      An expression for each column to write. Without it, each field goes to the
                                      column of its name.
                                    maxProperties: 1600
                                    type: object
                                  connection:
                                    description: The connection's name. It may be left out if the job has at most one.
                                    nullable: true
                                    type: string
                                  onConflict:
                                    description: >-
                                      What to do with a row whose key is already in the table. By default, that is a
                                      `constraint.unique` error.
                                    nullable: true
                                    properties:
                                      action:
                                        description: >-
                                          Update gives the row that is there the item's values. Ignore leaves it, and
                                          counts the item as filtered.
                                        enum:
                                        - Update
                                        - Ignore
                                        type: string
                                      key:
                                        description: >-
                                          The columns of a unique index. Ignore may do without, and then heeds every
                                          unique index.
                                        items:
                                          type: string
                                        maxItems: 32
                                        type: array
                                    required:
                                    - action
                                    type: object
                                  replace:
                                    description: >-
                                      Makes the items the table's rows, in one transaction when the step completes.
                                      Until then the table is untouched.
                                    nullable: true
                                    properties:
                                      allowSkips:
                                        description: >-
                                          True lets rows be removed although records were skipped. By default, that fails
                                          with `SkipsWouldDelete`.
                                        nullable: true
                                        type: boolean
                                      history:
                                        description: "Keeps old versions: a changed or missing row is closed, and a new version is opened."
                                        nullable: true
                                        properties:
                                          at:
                                            description: An expression for the time of this load, such as `params.day`.
                                            minLength: 1
                                            type: string
                                          from:
                                            description: The column that has the time from which a version is valid.
                                            minLength: 1
                                            type: string
                                          to:
                                            description: >-
                                              The column that has the time at which it was closed. In a current version it is
                                              null, or has its default.
                                            minLength: 1
                                            type: string
                                        required:
                                        - at
                                        - from
                                        - to
                                        type: object
                                      key:
                                        description: >-
                                          The columns that identify a row, so that only differences are written. By
                                          default the primary key, if the items have its columns. With `[]`, all rows are
                                          deleted and inserted.
                                        items:
                                          type: string
                                        maxItems: 32
                                        nullable: true
                                        type: array
                                      maxShrink:
                                        description: >-
                                          How much smaller the scope may get. Beyond that, the step fails with
                                          `TooFewRows`. Default "50%".
                                        nullable: true
                                        pattern: ^(100|[1-9]?[0-9])%$
                                        type: string
                                      where:
                                        additionalProperties:
                                          type: string
                                        description: "The scope: the rows in which each of these columns equals its expression. By default, the whole table."
                                        maxProperties: 32
                                        type: object
                                    type: object
                                  sql:
                                    description: A statement that is run for each item, in order.
                                    nullable: true
                                    properties:
                                      allowNoRows:
                                        description: >-
                                          True accepts a statement that changes no row. By default, that is a `noRows`
                                          error.
                                        nullable: true
                                        type: boolean
                                      args:
                                        description: An expression for each argument.
                                        items:
                                          type: string
                                        maxItems: 1000
                                        type: array
                                      query:
                                        description: >-
                                          One INSERT, UPDATE, DELETE, MERGE, SELECT or CALL, with `$1`, `$2` and so on
                                          for its arguments.
                                        minLength: 1
                                        type: string
                                    required:
                                    - query
                                    type: object
                                  table:
                                    description: The table or view, written as in SQL.
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: needs exactly one of table, sql
                                  rule: "(has(self.table) ? 1 : 0) + (has(self.sql) ? 1 : 0) == 1"
                                - message: columns needs table
                                  rule: "!has(self.columns) || has(self.table)"
                                - message: onConflict needs table
                                  rule: "!has(self.onConflict) || has(self.table)"
                                - message: replace needs table
                                  rule: "!has(self.replace) || has(self.table)"
                                - message: allowRemoval needs table
                                  rule: "!has(self.allowRemoval) || has(self.table)"
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of postgres, file, exec, custom
                              rule: "(has(self.postgres) ? 1 : 0) + (has(self.file) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                          maxItems: 4
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of errors, custom
                        rule: "(has(self.errors) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      - message: except needs errors
                        rule: "!has(self.except) || has(self.errors)"
                    sql:
                      description: SQL that is committed exactly once.
                      nullable: true
                      properties:
                        args:
                          description: An expression for each of the query's `$1`, `$2` and so on.
                          items:
                            type: string
                          maxItems: 1000
                          type: array
                        connection:
                          description: The connection's name. It may be left out if the job has at most one.
                          nullable: true
                          type: string
                        query:
                          description: One statement or several. It must not begin or end a transaction.
                          minLength: 1
                          type: string
                        readOnly:
                          description: "True only reads: it needs no right to write, leaves nothing in the database, and works on a standby."
                          nullable: true
                          type: boolean
                        transaction:
                          description: >-
                            False runs each statement by itself, for such as VACUUM. The step then runs at
                            least once, not exactly once.
                          nullable: true
                          type: boolean
                      required:
                      - query
                      type: object
                    startLimit:
                      description: >-
                        How many times it may start in one instance, after a crash too. By default, any
                        number.
                      format: uint32
                      maximum: 1000000.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    totals:
                      additionalProperties:
                        type: string
                      description: >-
                        Sums, by name, of an expression over the items that reach the writers and are
                        not skipped. `max(…)` and `min(…)` keep the greatest and the least value instead.
                      maxProperties: 64
                      type: object
                    wait:
                      description: Waits for files that are late, or still being uploaded.
                      nullable: true
                      properties:
                        count:
                          description: How many files must be there, at least. Default 1.
                          format: uint32
                          maximum: 1000000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        path:
                          description: A file, a glob or a URL, as for a reader. `$(…)` holds an expression.
                          minLength: 1
                          type: string
                        timeout:
                          description: How long to wait before the step fails. By default, for ever.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                          title: Duration
                          type: string
                        unchangedFor:
                          description: >-
                            How long they must have been watched with no change to their names, sizes or
                            times, for an upload to finish.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                          title: Duration
                          type: string
                      required:
                      - path
                      type: object
                    writers:
                      description: >-
                        Where the items go. All PostgreSQL writers share one transaction, and so one
                        connection.
                      items:
                        description: Where a step's items go.
                        properties:
                          custom:
                            description: A writer of the user's own runner.
                            nullable: true
                            properties:
                              config:
                                description: Its own settings.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              connection:
                                description: The connection in whose transaction it writes, if it writes to PostgreSQL.
                                nullable: true
                                type: string
                              name:
                                description: The name that it is registered under.
                                maxLength: 253
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                          exec:
                            description: Gives the items to a program, each at least once and with an idempotency key.
                            nullable: true
                            properties:
                              command:
                                description: The program and its arguments. `$(…)` holds an expression.
                                items:
                                  type: string
                                maxItems: 256
                                minItems: 1
                                type: array
                              rate:
                                description: The most items a second, over all partitions.
                                format: double
                                maximum: 1000000.0
                                minimum: 0.001
                                nullable: true
                                type: number
                              timeout:
                                description: How long it may take over one line. Default 5m.
                                maxLength: 32
                                nullable: true
                                pattern: ^([0-9]{1,6}(ms|s|m|h))+$
                                title: Duration
                                type: string
                            required:
                            - command
                            type: object
                          file:
                            description: Writes a file.
                            nullable: true
                            properties:
                              delimited:
                                description: Writes CSV or the like.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: "True writes a row in which every value is null. Default: a data error."
                                    nullable: true
                                    type: boolean
                                  delimiter:
                                    description: Default `,`.
                                    maxLength: 16
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  formulas:
                                    description: "For text that a spreadsheet would run: Escape puts `'` before it, Keep does not. Default: a data error."
                                    enum:
                                    - Escape
                                    - Keep
                                    - null
                                    nullable: true
                                    type: string
                                  header:
                                    description: False leaves out the line of column names.
                                    nullable: true
                                    type: boolean
                                  quote:
                                    description: Default `"`.
                                    maxLength: 1
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                              encoding:
                                description: Such as `windows-1252` or `cp037`. Default UTF-8.
                                nullable: true
                                type: string
                              encrypt:
                                description: Encrypts the file with PGP.
                                nullable: true
                                properties:
                                  armor:
                                    description: True writes ASCII armor, as a name that ends in `.asc` does by default.
                                    nullable: true
                                    type: boolean
                                  passphrase:
                                    description: The passphrase of `signWith`.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: The Secret that holds it.
                                        properties:
                                          key:
                                            description: The key in it.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: The Secret's name.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                  signWith:
                                    description: Your private key, to sign with.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: The Secret that holds it.
                                        properties:
                                          key:
                                            description: The key in it.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: The Secret's name.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                  to:
                                    description: The recipients' public keys.
                                    properties:
                                      secretKeyRef:
                                        description: The Secret that holds it.
                                        properties:
                                          key:
                                            description: The key in it.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                          name:
                                            description: The Secret's name.
                                            maxLength: 253
                                            minLength: 1
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                required:
                                - to
                                type: object
                                x-kubernetes-validations:
                                - message: passphrase needs signWith
                                  rule: "!has(self.passphrase) || has(self.signWith)"
                              excel:
                                description: Writes an Excel workbook.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: "True writes a row in which every value is null. Default: a data error."
                                    nullable: true
                                    type: boolean
                                  header:
                                    description: False leaves out the row of column names.
                                    nullable: true
                                    type: boolean
                                  sheet:
                                    description: Default `Sheet1`.
                                    maxLength: 31
                                    minLength: 1
                                    nullable: true
                                    type: string
                                type: object
                              fields:
                                description: "What is written, in order. Default: all of the item's fields."
                                items:
                                  description: One value of a written record.
                                  properties:
                                    align:
                                      description: "Fixed width. Default: Right for numbers, else Left."
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: Default `.`.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: For a date or timestamp, such as `%d/%m/%Y`.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: With 2, 10.5 is written `1050`.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: >-
                                        The item's field, or in a header or a footer that of `first`. Optional with a
                                        `value`.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: "Fixed width: what fills it. Default a space."
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: A number's decimal places. It is never rounded.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: "Fixed width: its positions, such as `1-10`."
                                      nullable: true
                                      type: string
                                    value:
                                      description: An expression to write in its place.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              fixedWidth:
                                description: Writes each field at its `range`.
                                nullable: true
                                properties:
                                  allowEmpty:
                                    description: "True writes the empty string as blanks, like null, and blank rows. Default: a data error."
                                    nullable: true
                                    type: boolean
                                  unit:
                                    description: What ranges count. Default chars.
                                    enum:
                                    - chars
                                    - bytes
                                    - null
                                    nullable: true
                                    type: string
                                type: object
                              footer:
                                description: Text after the records, like `header`.
                                nullable: true
                                type: string
                              footerFields:
                                description: A record after the items. It sees what `header` does.
                                items:
                                  description: One value of a written record.
                                  properties:
                                    align:
                                      description: "Fixed width. Default: Right for numbers, else Left."
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: Default `.`.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: For a date or timestamp, such as `%d/%m/%Y`.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: With 2, 10.5 is written `1050`.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: >-
                                        The item's field, or in a header or a footer that of `first`. Optional with a
                                        `value`.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: "Fixed width: what fills it. Default a space."
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: A number's decimal places. It is never rounded.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: "Fixed width: its positions, such as `1-10`."
                                      nullable: true
                                      type: string
                                    value:
                                      description: An expression to write in its place.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              groups:
                                description: Batches of items within a file. Each entry lies inside the one before it.
                                items:
                                  description: >-
                                    Neighbouring items that have the same value, with a header and a footer of
                                    their own.
                                  properties:
                                    by:
                                      description: An expression, or a list of them. Items with the same value must come together.
                                      type: string
                                    element:
                                      description: "XML: the element around the group."
                                      nullable: true
                                      type: string
                                    footerFields:
                                      description: A record after the group's items.
                                      items:
                                        description: One value of a written record.
                                        properties:
                                          align:
                                            description: "Fixed width. Default: Right for numbers, else Left."
                                            enum:
                                            - Left
                                            - Right
                                            - null
                                            nullable: true
                                            type: string
                                          column:
                                            description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                            nullable: true
                                            type: string
                                          decimalSeparator:
                                            description: Default `.`.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          format:
                                            description: For a date or timestamp, such as `%d/%m/%Y`.
                                            nullable: true
                                            type: string
                                          impliedDecimals:
                                            description: With 2, 10.5 is written `1050`.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          name:
                                            description: >-
                                              The item's field, or in a header or a footer that of `first`. Optional with a
                                              `value`.
                                            minLength: 1
                                            type: string
                                          pad:
                                            description: "Fixed width: what fills it. Default a space."
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          places:
                                            description: A number's decimal places. It is never rounded.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          range:
                                            description: "Fixed width: its positions, such as `1-10`."
                                            nullable: true
                                            type: string
                                          value:
                                            description: An expression to write in its place.
                                            nullable: true
                                            type: string
                                        type: object
                                      maxItems: 1600
                                      type: array
                                    headerFields:
                                      description: A record before the group's items.
                                      items:
                                        description: One value of a written record.
                                        properties:
                                          align:
                                            description: "Fixed width. Default: Right for numbers, else Left."
                                            enum:
                                            - Left
                                            - Right
                                            - null
                                            nullable: true
                                            type: string
                                          column:
                                            description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                            nullable: true
                                            type: string
                                          decimalSeparator:
                                            description: Default `.`.
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          format:
                                            description: For a date or timestamp, such as `%d/%m/%Y`.
                                            nullable: true
                                            type: string
                                          impliedDecimals:
                                            description: With 2, 10.5 is written `1050`.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          name:
                                            description: >-
                                              The item's field, or in a header or a footer that of `first`. Optional with a
                                              `value`.
                                            minLength: 1
                                            type: string
                                          pad:
                                            description: "Fixed width: what fills it. Default a space."
                                            maxLength: 1
                                            minLength: 1
                                            nullable: true
                                            type: string
                                          places:
                                            description: A number's decimal places. It is never rounded.
                                            format: uint8
                                            maximum: 38.0
                                            minimum: 0.0
                                            nullable: true
                                            type: integer
                                          range:
                                            description: "Fixed width: its positions, such as `1-10`."
                                            nullable: true
                                            type: string
                                          value:
                                            description: An expression to write in its place.
                                            nullable: true
                                            type: string
                                        type: object
                                      maxItems: 1600
                                      type: array
                                    if:
                                      description: An item for which this is not true is in no group at this depth or below.
                                      nullable: true
                                      type: string
                                  required:
                                  - by
                                  type: object
                                maxItems: 8
                                type: array
                              header:
                                description: >-
                                  Text before the records. Its `$(…)` sees the file's `count`, `totals`, `first`,
                                  `number` and `groupCount`.
                                nullable: true
                                type: string
                              headerFields:
                                description: A record before the items. It sees what `header` does.
                                items:
                                  description: One value of a written record.
                                  properties:
                                    align:
                                      description: "Fixed width. Default: Right for numbers, else Left."
                                      enum:
                                      - Left
                                      - Right
                                      - null
                                      nullable: true
                                      type: string
                                    column:
                                      description: Its name in the file. In XML, a path such as `Amt/@Ccy`.
                                      nullable: true
                                      type: string
                                    decimalSeparator:
                                      description: Default `.`.
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    format:
                                      description: For a date or timestamp, such as `%d/%m/%Y`.
                                      nullable: true
                                      type: string
                                    impliedDecimals:
                                      description: With 2, 10.5 is written `1050`.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    name:
                                      description: >-
                                        The item's field, or in a header or a footer that of `first`. Optional with a
                                        `value`.
                                      minLength: 1
                                      type: string
                                    pad:
                                      description: "Fixed width: what fills it. Default a space."
                                      maxLength: 1
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    places:
                                      description: A number's decimal places. It is never rounded.
                                      format: uint8
                                      maximum: 38.0
                                      minimum: 0.0
                                      nullable: true
                                      type: integer
                                    range:
                                      description: "Fixed width: its positions, such as `1-10`."
                                      nullable: true
                                      type: string
                                    value:
                                      description: An expression to write in its place.
                                      nullable: true
                                      type: string
                                  type: object
                                maxItems: 1600
                                type: array
                              json:
                                description: Writes an array of objects.
                                nullable: true
                                type: object
                              jsonLines:
                                description: Writes one object a line.
                                nullable: true
                                type: object
                              lineEnding:
                                description: Default LF. NEL is for EBCDIC on z/OS.
                                enum:
                                - LF
                                - CRLF
                                - NEL
                                - null
                                nullable: true
                                type: string
                              overwrite:
                                description: True replaces a file that is there. By default that fails the step.
                                nullable: true
                                type: boolean
                              padTo:
                                description: "Fixed width: fills the last block of lines."
                                nullable: true
                                properties:
                                  lines:
                                    description: The file's lines come to a multiple of this.
                                    format: uint32
                                    maximum: 10000.0
                                    minimum: 1.0
                                    type: integer
                                  with:
                                    description: What they are made of.
                                    maxLength: 1
                                    minLength: 1
                                    type: string
                                required:
                                - lines
                                - with
                                type: object
                              parquet:
                                description: Writes Parquet.
                                nullable: true
                                type: object
                              path:
                                description: "`$(…)` holds an expression; with `item` in it, each value gets a file. A name that ends in `.gz`, `.zst`, `.zip` or `.tar` is packed so."
                                minLength: 1
                                type: string
                              xml:
                                description: Writes one element an item.
                                nullable: true
                                properties:
                                  fragment:
                                    description: Each item's element. Default `item`.
                                    nullable: true
                                    type: string
                                  root:
                                    description: The element, or path such as `Document/List`, around the items. Default `items`.
                                    nullable: true
                                    type: string
                                  xmlns:
                                    description: The document's default namespace.
                                    nullable: true
                                    type: string
                                type: object
                            required:
                            - path
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of delimited, fixedWidth, json, jsonLines, xml, parquet, excel
                              rule: "(has(self.delimited) ? 1 : 0) + (has(self.fixedWidth) ? 1 : 0) + (has(self.json) ? 1 : 0) + (has(self.jsonLines) ? 1 : 0) + (has(self.xml) ? 1 : 0) + (has(self.parquet) ? 1 : 0) + (has(self.excel) ? 1 : 0) == 1"
                            - message: fixedWidth needs fields
                              rule: "!has(self.fixedWidth) || has(self.fields)"
                          forEach:
                            description: >-
                              An expression that gives a list. Each element is written in the item's place,
                              and is seen as `each`.
                            nullable: true
                            type: string
                          if:
                            description: >-
                              Gives this writer only the items for which the expression is true. An item that
                              no writer takes is filtered.
                            nullable: true
                            type: string
                          postgres:
                            description: Writes to PostgreSQL.
                            nullable: true
                            properties:
                              allowRemoval:
                                description: >-
                                  True lets others remove the rows before the job has completed, as the consumer
                                  of a queue does. By default, that fails the job with `TargetChanged`.
                                nullable: true
                                type: boolean
                              columns:
                                additionalProperties:
                                  type: string
                                description: >-
                                  An expression for each column to write. Without it, each field goes to the
                                  column of its name.
                                maxProperties: 1600
                                type: object
                              connection:
                                description: The connection's name. It may be left out if the job has at most one.
                                nullable: true
                                type: string
                              onConflict:
                                description: >-
                                  What to do with a row whose key is already in the table. By default, that is a
                                  `constraint.unique` error.
                                nullable: true
                                properties:
                                  action:
                                    description: >-
                                      Update gives the row that is there the item's values. Ignore leaves it, and
                                      counts the item as filtered.
                                    enum:
                                    - Update
                                    - Ignore
                                    type: string
                                  key:
                                    description: >-
                                      The columns of a unique index. Ignore may do without, and then heeds every
                                      unique index.
                                    items:
                                      type: string
                                    maxItems: 32
                                    type: array
                                required:
                                - action
                                type: object
                              replace:
                                description: >-
                                  Makes the items the table's rows, in one transaction when the step completes.
                                  Until then the table is untouched.
                                nullable: true
                                properties:
                                  allowSkips:
                                    description: >-
                                      True lets rows be removed although records were skipped. By default, that fails
                                      with `SkipsWouldDelete`.
                                    nullable: true
                                    type: boolean
                                  history:
                                    description: "Keeps old versions: a changed or missing row is closed, and a new version is opened."
                                    nullable: true
                                    properties:
                                      at:
                                        description: An expression for the time of this load, such as `params.day`.
                                        minLength: 1
                                        type: string
                                      from:
                                        description: The column that has the time from which a version is valid.
                                        minLength: 1
                                        type: string
                                      to:
                                        description: >-
                                          The column that has the time at which it was closed. In a current version it is
                                          null, or has its default.
                                        minLength: 1
                                        type: string
                                    required:
                                    - at
                                    - from
                                    - to
                                    type: object
                                  key:
                                    description: >-
                                      The columns that identify a row, so that only differences are written. By
                                      default the primary key, if the items have its columns. With `[]`, all rows are
                                      deleted and inserted.
                                    items:
                                      type: string
                                    maxItems: 32
                                    nullable: true
                                    type: array
                                  maxShrink:
                                    description: >-
                                      How much smaller the scope may get. Beyond that, the step fails with
                                      `TooFewRows`. Default "50%".
                                    nullable: true
                                    pattern: ^(100|[1-9]?[0-9])%$
                                    type: string
                                  where:
                                    additionalProperties:
                                      type: string
                                    description: "The scope: the rows in which each of these columns equals its expression. By default, the whole table."
                                    maxProperties: 32
                                    type: object
                                type: object
                              sql:
                                description: A statement that is run for each item, in order.
                                nullable: true
                                properties:
                                  allowNoRows:
                                    description: >-
                                      True accepts a statement that changes no row. By default, that is a `noRows`
                                      error.
                                    nullable: true
                                    type: boolean
                                  args:
                                    description: An expression for each argument.
                                    items:
                                      type: string
                                    maxItems: 1000
                                    type: array
                                  query:
                                    description: >-
                                      One INSERT, UPDATE, DELETE, MERGE, SELECT or CALL, with `$1`, `$2` and so on
                                      for its arguments.
                                    minLength: 1
                                    type: string
                                required:
                                - query
                                type: object
                              table:
                                description: The table or view, written as in SQL.
                                minLength: 1
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of table, sql
                              rule: "(has(self.table) ? 1 : 0) + (has(self.sql) ? 1 : 0) == 1"
                            - message: columns needs table
                              rule: "!has(self.columns) || has(self.table)"
                            - message: onConflict needs table
                              rule: "!has(self.onConflict) || has(self.table)"
                            - message: replace needs table
                              rule: "!has(self.replace) || has(self.table)"
                            - message: allowRemoval needs table
                              rule: "!has(self.allowRemoval) || has(self.table)"
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of postgres, file, exec, custom
                          rule: "(has(self.postgres) ? 1 : 0) + (has(self.file) ? 1 : 0) + (has(self.exec) ? 1 : 0) + (has(self.custom) ? 1 : 0) == 1"
                      maxItems: 16
                      minItems: 1
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of reader, sql, command, wait, move, pause
                    rule: "(has(self.reader) ? 1 : 0) + (has(self.sql) ? 1 : 0) + (has(self.command) ? 1 : 0) + (has(self.wait) ? 1 : 0) + (has(self.move) ? 1 : 0) + (has(self.pause) ? 1 : 0) == 1"
                  - message: reader needs writers
                    rule: "!has(self.reader) || has(self.writers)"
                  - message: writers needs reader
                    rule: "!has(self.writers) || has(self.reader)"
                  - message: processors needs reader
                    rule: "!has(self.processors) || has(self.reader)"
                  - message: chunkSize needs reader
                    rule: "!has(self.chunkSize) || has(self.reader)"
                  - message: sessions needs reader
                    rule: "!has(self.sessions) || has(self.reader)"
                  - message: skip needs reader
                    rule: "!has(self.skip) || has(self.reader)"
                  - message: atomic needs reader
                    rule: "!has(self.atomic) || has(self.reader)"
                  - message: totals needs reader
                    rule: "!has(self.totals) || has(self.reader)"
                  - message: assert needs reader
                    rule: "!has(self.assert) || has(self.reader)"
                  - message: onEmpty needs reader
                    rule: "!has(self.onEmpty) || has(self.reader)"
                  - message: partition needs reader
                    rule: "!has(self.partition) || has(self.reader)"
                maxItems: 200
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
              suspend:
                description: True stops the runner at the next chunk boundary; false resumes it.
                nullable: true
                type: boolean
              timeZone:
                description: The IANA time zone of SQL and of times written without an offset. Default UTC.
                maxLength: 64
                nullable: true
                type: string
            required:
            - steps
            type: object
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
                maxLength: 52
        required:
        - spec
        title: BatchJob
        type: object
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Status
      type: string
      jsonPath: .status.phase
    - name: Attention
      type: integer
      jsonPath: .status.attentionCount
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
    - name: Suspend
      type: boolean
      jsonPath: .spec.suspend
    - name: Next
      type: string
      jsonPath: .status.schedule.next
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
    - jsonPath: .status.phase
