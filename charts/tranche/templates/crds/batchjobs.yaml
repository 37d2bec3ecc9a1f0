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
              backoffLimit:
                description: >-
                  How many times in a row a lost runner is replaced without a commit in between.
                  Default 3.
                format: uint32
                maximum: 1000.0
                minimum: 0.0
                nullable: true
                type: integer
              connections:
                description: >-
                  The PostgreSQL databases that steps use. Without any, they use the namespace's
                  own schema in the repository.
                items:
                  description: A PostgreSQL database.
                  properties:
                    name:
                      description: >-
                        The name by which steps refer to it, and by which `tranche run --connection
                        NAME=URL` binds it.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                      type: string
                    secretKeyRef:
                      description: The Secret that holds its URL. The kubelet reads it; the operator never does.
                      properties:
                        key:
                          description: The key whose value is the URL.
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
                  - name
                  - secretKeyRef
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-validations:
                - message: names must be unique
                  rule: self.all(a, self.exists_one(b, a.name == b.name))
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
                      description: Its value, always written as a string.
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
                        description: Describes node affinity scheduling rules for the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions.
                            items:
                              description: >-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e.
                              properties:
                                preference:
                                  description: A node selector term, associated with the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: An array of string values.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: An array of string values.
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
                                  description: >-
                                    Weight associated with matching the corresponding nodeSelectorTerm, in the
                                    range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node.
                            properties:
                              nodeSelectorTerms:
                                description: Required.
                                items:
                                  description: A null or empty node selector term matches no objects.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements by node's labels.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: An array of string values.
                                            items:
                                              type: string
                                            type: array
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                    matchFields:
                                      description: A list of node selector requirements by node's fields.
                                      items:
                                        description: >-
                                          A node selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: Represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: An array of string values.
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
                        description: Describes pod affinity scheduling rules (e.g.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the affinity
                              expressions specified by this field, but it may choose a node that violates one or
                              more of the expressions.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required.
                                  properties:
                                    labelSelector:
                                      description: A label query over a set of resources, in this case pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of string values.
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
                                          description: matchLabels is a map of {key,value} pairs.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: A label query over the set of namespaces that the term applies to.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of string values.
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
                                          description: matchLabels is a map of {key,value} pairs.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: namespaces specifies a static list of namespace names that the term applies to.
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the affinity requirements specified by this field are not met at scheduling
                              time, the pod will not be scheduled onto the node.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: A label query over a set of resources, in this case pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: values is an array of string values.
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
                                      description: matchLabels is a map of {key,value} pairs.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: A label query over the set of namespaces that the term applies to.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: values is an array of string values.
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
                                      description: matchLabels is a map of {key,value} pairs.
                                      type: object
                                  type: object
                                namespaces:
                                  description: namespaces specifies a static list of namespace names that the term applies to.
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                        type: object
                      podAntiAffinity:
                        description: Describes pod anti-affinity scheduling rules (e.g.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              The scheduler will prefer to schedule pods to nodes that satisfy the
                              anti-affinity expressions specified by this field, but it may choose a node that violates
                              one or more of the expressions.
                            items:
                              description: >-
                                The weights of all of the matched WeightedPodAffinityTerm fields are added
                                per-node to find the most preferred node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required.
                                  properties:
                                    labelSelector:
                                      description: A label query over a set of resources, in this case pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of string values.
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
                                          description: matchLabels is a map of {key,value} pairs.
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      description: >-
                                        MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration.
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      description: >-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                        into consideration.
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      description: A label query over the set of namespaces that the term applies to.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of string values.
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
                                          description: matchLabels is a map of {key,value} pairs.
                                          type: object
                                      type: object
                                    namespaces:
                                      description: namespaces specifies a static list of namespace names that the term applies to.
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      description: >-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                        the pods matching the labelSelector in the specified namespaces, where
                                        co-located is defined as running on a node whose value of the label with key topologyKey
                                        matches that of any node on which any of the selected pods is running.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: >-
                                    weight associated with matching the corresponding podAffinityTerm, in the range
                                    1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: >-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                            items:
                              description: >-
                                Defines a set of pods (namely those matching the labelSelector relative to the
                                given namespace(s)) that this pod should be co-located (affinity) or not
                                co-located (anti-affinity) with, where co-located is defined as running on a node whose
                                value of the label with key <topologyKey> matches that of any node on which a pod
                                of the set of pods is running
                              properties:
                                labelSelector:
                                  description: A label query over a set of resources, in this case pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: values is an array of string values.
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
                                      description: matchLabels is a map of {key,value} pairs.
                                      type: object
                                  type: object
                                matchLabelKeys:
                                  description: >-
                                    MatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration.
                                  items:
                                    type: string
                                  type: array
                                mismatchLabelKeys:
                                  description: >-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will be taken
                                    into consideration.
                                  items:
                                    type: string
                                  type: array
                                namespaceSelector:
                                  description: A label query over the set of namespaces that the term applies to.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label selector requirements.
                                      items:
                                        description: >-
                                          A label selector requirement is a selector that contains values, a key, and an
                                          operator that relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that the selector applies to.
                                            type: string
                                          operator:
                                            description: operator represents a key's relationship to a set of values.
                                            type: string
                                          values:
                                            description: values is an array of string values.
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
                                      description: matchLabels is a map of {key,value} pairs.
                                      type: object
                                  type: object
                                namespaces:
                                  description: namespaces specifies a static list of namespace names that the term applies to.
                                  items:
                                    type: string
                                  type: array
                                topologyKey:
                                  description: >-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with
                                    the pods matching the labelSelector in the specified namespaces, where
                                    co-located is defined as running on a node whose value of the label with key topologyKey
                                    matches that of any node on which any of the selected pods is running.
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
                    description: The runner's requests and limits.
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
                      description: >-
                        Volume represents a named volume in a pod that may be accessed by any container
                        in the pod.
                      properties:
                        awsElasticBlockStore:
                          description: >-
                            awsElasticBlockStore represents an AWS Disk resource that is attached to a
                            kubelet's host machine and then exposed to the pod.
                          properties:
                            fsType:
                              description: fsType is the filesystem type of the volume that you want to mount.
                              type: string
                            partition:
                              description: partition is the partition in the volume that you want to mount.
                              format: int32
                              type: integer
                            readOnly:
                              description: readOnly value true will force the readOnly setting in VolumeMounts.
                              type: boolean
                            volumeID:
                              description: >-
                                volumeID is unique ID of the persistent disk resource in AWS (Amazon EBS
                                volume).
                              type: string
                          required:
                          - volumeID
                          type: object
                        azureDisk:
                          description: >-
                            azureDisk represents an Azure Data Disk mount on the host and bind mount to the
                            pod.
                          properties:
                            cachingMode:
                              description: "cachingMode is the Host Caching mode: None, Read Only, Read Write."
                              type: string
                            diskName:
                              description: diskName is the Name of the data disk in the blob storage
                              type: string
                            diskURI:
                              description: diskURI is the URI of data disk in the blob storage
                              type: string
                            fsType:
                              description: fsType is Filesystem type to mount.
                              type: string
                            kind:
                              description: "kind expected values are Shared: multiple blob disks per storage account  Dedicated: single blob disk per storage account  Managed: azure managed data disk (only in managed availability set)."
                              type: string
                            readOnly:
                              description: readOnly Defaults to false (read/write).
                              type: boolean
                          required:
                          - diskName
                          - diskURI
                          type: object
                        azureFile:
                          description: >-
                            azureFile represents an Azure File Service mount on the host and bind mount to
                            the pod.
                          properties:
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretName:
                              description: >-
                                secretName is the  name of secret that contains Azure Storage Account Name and
                                Key
                              type: string
                            shareName:
                              description: shareName is the azure share Name
                              type: string
                          required:
                          - secretName
                          - shareName
                          type: object
                        cephfs:
                          description: cephFS represents a Ceph FS mount on the host that shares a pod's lifetime.
                          properties:
                            monitors:
                              description: "monitors is Required: Monitors is a collection of Ceph monitors More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                              items:
                                type: string
                              type: array
                            path:
                              description: "path is Optional: Used as the mounted root, rather than the full Ceph tree, default is /"
                              type: string
                            readOnly:
                              description: "readOnly is Optional: Defaults to false (read/write)."
                              type: boolean
                            secretFile:
                              description: "secretFile is Optional: SecretFile is the path to key ring for User, default is /etc/ceph/user.secret More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                              type: string
                            secretRef:
                              description: "secretRef is Optional: SecretRef is reference to the authentication secret for User, default is empty."
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              description: "user is optional: User is the rados user name, default is admin More info: https://examples.k8s.io/volumes/cephfs/README.md#how-to-use-it"
                              type: string
                          required:
                          - monitors
                          type: object
                        cinder:
                          description: cinder represents a cinder volume attached and mounted on kubelets host machine.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: "secretRef is optional: points to a secret object containing parameters used to connect to OpenStack."
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            volumeID:
                              description: volumeID used to identify the volume in cinder.
                              type: string
                          required:
                          - volumeID
                          type: object
                        configMap:
                          description: configMap represents a configMap that should populate this volume
                          properties:
                            defaultMode:
                              description: "defaultMode is optional: mode bits used to set permissions on created files by default."
                              format: int32
                              type: integer
                            items:
                              description: >-
                                items if unspecified, each key-value pair in the Data field of the referenced
                                ConfigMap will be projected into the volume as a file whose name is the key and
                                content is the value.
                              items:
                                description: Maps a string key to a path within a volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: "mode is Optional: mode bits used to set permissions on this file."
                                    format: int32
                                    type: integer
                                  path:
                                    description: path is the relative path of the file to map the key to.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            name:
                              description: Name of the referent.
                              type: string
                            optional:
                              description: optional specify whether the ConfigMap or its keys must be defined
                              type: boolean
                          required:
                          - name
                          type: object
                        csi:
                          description: >-
                            csi (Container Storage Interface) represents ephemeral storage that is handled
                            by certain external CSI drivers.
                          properties:
                            driver:
                              description: driver is the name of the CSI driver that handles this volume.
                              type: string
                            fsType:
                              description: fsType to mount.
                              type: string
                            nodePublishSecretRef:
                              description: >-
                                nodePublishSecretRef is a reference to the secret object containing sensitive
                                information to pass to the CSI driver to complete the CSI NodePublishVolume and
                                NodeUnpublishVolume calls.
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            readOnly:
                              description: readOnly specifies a read-only configuration for the volume.
                              type: boolean
                            volumeAttributes:
                              additionalProperties:
                                type: string
                              description: >-
                                volumeAttributes stores driver-specific properties that are passed to the CSI
                                driver.
                              type: object
                          required:
                          - driver
                          type: object
                        downwardAPI:
                          description: >-
                            downwardAPI represents downward API about the pod that should populate this
                            volume
                          properties:
                            defaultMode:
                              description: "Optional: mode bits to use on created files by default."
                              format: int32
                              type: integer
                            items:
                              description: Items is a list of downward API volume file
                              items:
                                description: >-
                                  DownwardAPIVolumeFile represents information to create the file containing the
                                  pod field
                                properties:
                                  fieldRef:
                                    description: "Required: Selects a field of the pod: only annotations, labels, name, namespace and uid are supported."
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
                                  mode:
                                    description: "Optional: mode bits used to set permissions on this file, must be an octal value between 0000 and 0777 or a decimal value between 0 and 511."
                                    format: int32
                                    type: integer
                                  path:
                                    description: "Required: Path is  the relative path name of the file to be created."
                                    type: string
                                  resourceFieldRef:
                                    description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported."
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
                                required:
                                - path
                                type: object
                              type: array
                          type: object
                        emptyDir:
                          description: emptyDir represents a temporary directory that shares a pod's lifetime.
                          properties:
                            medium:
                              description: medium represents what type of storage medium should back this directory.
                              type: string
                            sizeLimit:
                              description: >-
                                sizeLimit is the total amount of local storage required for this EmptyDir
                                volume.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                        ephemeral:
                          description: ephemeral represents a volume that is handled by a cluster storage driver.
                          properties:
                            volumeClaimTemplate:
                              description: Will be used to create a stand-alone PVC to provision the volume.
                              properties:
                                metadata:
                                  description: >-
                                    May contain labels and annotations that will be copied into the PVC when
                                    creating it.
                                  properties:
                                    annotations:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        Annotations is an unstructured key value map stored with a resource that may be
                                        set by external tools to store and retrieve arbitrary metadata.
                                      type: object
                                    creationTimestamp:
                                      description: >-
                                        CreationTimestamp is a timestamp representing the server time when this object
                                        was created.
                                      format: date-time
                                      type: string
                                    deletionGracePeriodSeconds:
                                      description: >-
                                        Number of seconds allowed for this object to gracefully terminate before it
                                        will be removed from the system.
                                      format: int64
                                      type: integer
                                    deletionTimestamp:
                                      description: >-
                                        DeletionTimestamp is RFC 3339 date and time at which this resource will be
                                        deleted.
                                      format: date-time
                                      type: string
                                    finalizers:
                                      description: Must be empty before the object is deleted from the registry.
                                      items:
                                        type: string
                                      type: array
                                    generateName:
                                      description: >-
                                        GenerateName is an optional prefix, used by the server, to generate a unique
                                        name ONLY IF the Name field has not been provided.
                                      type: string
                                    generation:
                                      description: A sequence number representing a specific generation of the desired state.
                                      format: int64
                                      type: integer
                                    labels:
                                      additionalProperties:
                                        type: string
                                      description: >-
                                        Map of string keys and values that can be used to organize and categorize
                                        (scope and select) objects.
                                      type: object
                                    managedFields:
                                      description: >-
                                        ManagedFields maps workflow-id and version to the set of fields that are
                                        managed by that workflow.
                                      items:
                                        description: >-
                                          ManagedFieldsEntry is a workflow-id, a FieldSet and the group version of the
                                          resource that the fieldset applies to.
                                        properties:
                                          apiVersion:
                                            description: APIVersion defines the version of this resource that this field set applies to.
                                            type: string
                                          fieldsType:
                                            description: FieldsType is the discriminator for the different fields format and version.
                                            type: string
                                          fieldsV1:
                                            description: >-
                                              FieldsV1 holds the first JSON version format as described in the "FieldsV1"
                                              type.
                                            type: object
                                          manager:
                                            description: Manager is an identifier of the workflow managing these fields.
                                            type: string
                                          operation:
                                            description: >-
                                              Operation is the type of operation which lead to this ManagedFieldsEntry being
                                              created.
                                            type: string
                                          subresource:
                                            description: >-
                                              Subresource is the name of the subresource used to update that object, or empty
                                              string if the object was updated through the main resource.
                                            type: string
                                          time:
                                            description: Time is the timestamp of when the ManagedFields entry was added.
                                            format: date-time
                                            type: string
                                        type: object
                                      type: array
                                    name:
                                      description: Name must be unique within a namespace.
                                      type: string
                                    namespace:
                                      description: Namespace defines the space within which each name must be unique.
                                      type: string
                                    ownerReferences:
                                      description: List of objects depended by this object.
                                      items:
                                        description: OwnerReference contains enough information to let you identify an owning object.
                                        properties:
                                          apiVersion:
                                            description: API version of the referent.
                                            type: string
                                          blockOwnerDeletion:
                                            description: >-
                                              If true, AND if the owner has the "foregroundDeletion" finalizer, then the
                                              owner cannot be deleted from the key-value store until this reference is removed.
                                            type: boolean
                                          controller:
                                            description: If true, this reference points to the managing controller.
                                            type: boolean
                                          kind:
                                            description: Kind of the referent.
                                            type: string
                                          name:
                                            description: Name of the referent.
                                            type: string
                                          uid:
                                            description: UID of the referent.
                                            type: string
                                        required:
                                        - apiVersion
                                        - kind
                                        - name
                                        - uid
                                        type: object
                                      type: array
                                    resourceVersion:
                                      description: >-
                                        An opaque value that represents the internal version of this object that can be
                                        used by clients to determine when objects have changed.
                                      type: string
                                    selfLink:
                                      description: "Deprecated: selfLink is a legacy read-only field that is no longer populated by the system."
                                      type: string
                                    uid:
                                      description: UID is the unique in time and space value for this object.
                                      type: string
                                  type: object
                                spec:
                                  description: The specification for the PersistentVolumeClaim.
                                  properties:
                                    accessModes:
                                      description: accessModes contains the desired access modes the volume should have.
                                      items:
                                        type: string
                                      type: array
                                    dataSource:
                                      description: "dataSource field can be used to specify either: * An existing VolumeSnapshot object (snapshot.storage.k8s.io/VolumeSnapshot) * An existing PVC (PersistentVolumeClaim) If the provisioner or an external controller can support the specified data source, it will create a new volume based on the contents of the specified data source."
                                      properties:
                                        apiGroup:
                                          description: APIGroup is the group for the resource being referenced.
                                          type: string
                                        kind:
                                          description: Kind is the type of resource being referenced
                                          type: string
                                        name:
                                          description: Name is the name of resource being referenced
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    dataSourceRef:
                                      description: >-
                                        dataSourceRef specifies the object from which to populate the volume with data,
                                        if a non-empty volume is desired.
                                      properties:
                                        apiGroup:
                                          description: APIGroup is the group for the resource being referenced.
                                          type: string
                                        kind:
                                          description: Kind is the type of resource being referenced
                                          type: string
                                        name:
                                          description: Name is the name of resource being referenced
                                          type: string
                                        namespace:
                                          description: >-
                                            Namespace is the namespace of resource being referenced Note that when a
                                            namespace is specified, a gateway.networking.k8s.io/ReferenceGrant object is required
                                            in the referent namespace to allow that namespace's owner to accept the reference.
                                          type: string
                                      required:
                                      - kind
                                      - name
                                      type: object
                                    resources:
                                      description: resources represents the minimum resources the volume should have.
                                      properties:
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
                                    selector:
                                      description: selector is a label query over volumes to consider for binding.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list of label selector requirements.
                                          items:
                                            description: >-
                                              A label selector requirement is a selector that contains values, a key, and an
                                              operator that relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key that the selector applies to.
                                                type: string
                                              operator:
                                                description: operator represents a key's relationship to a set of values.
                                                type: string
                                              values:
                                                description: values is an array of string values.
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
                                          description: matchLabels is a map of {key,value} pairs.
                                          type: object
                                      type: object
                                    storageClassName:
                                      description: storageClassName is the name of the StorageClass required by the claim.
                                      type: string
                                    volumeAttributesClassName:
                                      description: >-
                                        volumeAttributesClassName may be used to set the VolumeAttributesClass used by
                                        this claim.
                                      type: string
                                    volumeMode:
                                      description: volumeMode defines what type of volume is required by the claim.
                                      type: string
                                    volumeName:
                                      description: volumeName is the binding reference to the PersistentVolume backing this claim.
                                      type: string
                                  type: object
                              required:
                              - spec
                              type: object
                          type: object
                        fc:
                          description: >-
                            fc represents a Fibre Channel resource that is attached to a kubelet's host
                            machine and then exposed to the pod.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            lun:
                              description: "lun is Optional: FC target lun number"
                              format: int32
                              type: integer
                            readOnly:
                              description: "readOnly is Optional: Defaults to false (read/write)."
                              type: boolean
                            targetWWNs:
                              description: "targetWWNs is Optional: FC target worldwide names (WWNs)"
                              items:
                                type: string
                              type: array
                            wwids:
                              description: "wwids Optional: FC volume world wide identifiers (wwids) Either wwids or combination of targetWWNs and lun must be set, but not both simultaneously."
                              items:
                                type: string
                              type: array
                          type: object
                        flexVolume:
                          description: >-
                            flexVolume represents a generic volume resource that is provisioned/attached
                            using an exec based plugin.
                          properties:
                            driver:
                              description: driver is the name of the driver to use for this volume.
                              type: string
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            options:
                              additionalProperties:
                                type: string
                              description: "options is Optional: this field holds extra command options if any."
                              type: object
                            readOnly:
                              description: "readOnly is Optional: defaults to false (read/write)."
                              type: boolean
                            secretRef:
                              description: "secretRef is Optional: secretRef is reference to the secret object containing sensitive information to pass to the plugin scripts."
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                          required:
                          - driver
                          type: object
                        flocker:
                          description: flocker represents a Flocker volume attached to a kubelet's host machine.
                          properties:
                            datasetName:
                              description: >-
                                datasetName is Name of the dataset stored as metadata -> name on the dataset
                                for Flocker should be considered as deprecated
                              type: string
                            datasetUUID:
                              description: datasetUUID is the UUID of the dataset.
                              type: string
                          type: object
                        gcePersistentDisk:
                          description: >-
                            gcePersistentDisk represents a GCE Disk resource that is attached to a
                            kubelet's host machine and then exposed to the pod.
                          properties:
                            fsType:
                              description: fsType is filesystem type of the volume that you want to mount.
                              type: string
                            partition:
                              description: partition is the partition in the volume that you want to mount.
                              format: int32
                              type: integer
                            pdName:
                              description: pdName is unique name of the PD resource in GCE.
                              type: string
                            readOnly:
                              description: readOnly here will force the ReadOnly setting in VolumeMounts.
                              type: boolean
                          required:
                          - pdName
                          type: object
                        gitRepo:
                          description: gitRepo represents a git repository at a particular revision.
                          properties:
                            directory:
                              description: directory is the target directory name.
                              type: string
                            repository:
                              description: repository is the URL
                              type: string
                            revision:
                              description: revision is the commit hash for the specified revision.
                              type: string
                          required:
                          - repository
                          type: object
                        glusterfs:
                          description: glusterfs represents a Glusterfs mount on the host that shares a pod's lifetime.
                          properties:
                            endpoints:
                              description: endpoints is the endpoint name that details Glusterfs topology.
                              type: string
                            path:
                              description: path is the Glusterfs volume path.
                              type: string
                            readOnly:
                              description: >-
                                readOnly here will force the Glusterfs volume to be mounted with read-only
                                permissions.
                              type: boolean
                          required:
                          - endpoints
                          - path
                          type: object
                        hostPath:
                          description: >-
                            hostPath represents a pre-existing file or directory on the host machine that
                            is directly exposed to the container.
                          properties:
                            path:
                              description: path of the directory on the host.
                              type: string
                            type:
                              description: "type for HostPath Volume Defaults to \"\" More info: https://kubernetes.io/docs/concepts/storage/volumes#hostpath"
                              type: string
                          required:
                          - path
                          type: object
                        image:
                          description: >-
                            image represents an OCI object (a container image or artifact) pulled and
                            mounted on the kubelet's host machine.
                          properties:
                            pullPolicy:
                              description: Policy for pulling OCI objects.
                              type: string
                            reference:
                              description: "Required: Image or artifact reference to be used."
                              type: string
                          type: object
                        iscsi:
                          description: >-
                            iscsi represents an ISCSI Disk resource that is attached to a kubelet's host
                            machine and then exposed to the pod.
                          properties:
                            chapAuthDiscovery:
                              description: chapAuthDiscovery defines whether support iSCSI Discovery CHAP authentication
                              type: boolean
                            chapAuthSession:
                              description: chapAuthSession defines whether support iSCSI Session CHAP authentication
                              type: boolean
                            fsType:
                              description: fsType is the filesystem type of the volume that you want to mount.
                              type: string
                            initiatorName:
                              description: initiatorName is the custom iSCSI Initiator Name.
                              type: string
                            iqn:
                              description: iqn is the target iSCSI Qualified Name.
                              type: string
                            iscsiInterface:
                              description: iscsiInterface is the interface Name that uses an iSCSI transport.
                              type: string
                            lun:
                              description: lun represents iSCSI Target Lun number.
                              format: int32
                              type: integer
                            portals:
                              description: portals is the iSCSI Target Portal List.
                              items:
                                type: string
                              type: array
                            readOnly:
                              description: readOnly here will force the ReadOnly setting in VolumeMounts.
                              type: boolean
                            secretRef:
                              description: secretRef is the CHAP Secret for iSCSI target and initiator authentication
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            targetPortal:
                              description: targetPortal is iSCSI Target Portal.
                              type: string
                          required:
                          - iqn
                          - lun
                          - targetPortal
                          type: object
                        name:
                          description: name of the volume.
                          type: string
                        nfs:
                          description: "nfs represents an NFS mount on the host that shares a pod's lifetime More info: https://kubernetes.io/docs/concepts/storage/volumes#nfs"
                          properties:
                            path:
                              description: path that is exported by the NFS server.
                              type: string
                            readOnly:
                              description: >-
                                readOnly here will force the NFS export to be mounted with read-only
                                permissions.
                              type: boolean
                            server:
                              description: server is the hostname or IP address of the NFS server.
                              type: string
                          required:
                          - path
                          - server
                          type: object
                        persistentVolumeClaim:
                          description: >-
                            persistentVolumeClaimVolumeSource represents a reference to a
                            PersistentVolumeClaim in the same namespace.
                          properties:
                            claimName:
                              description: >-
                                claimName is the name of a PersistentVolumeClaim in the same namespace as the
                                pod using this volume.
                              type: string
                            readOnly:
                              description: readOnly Will force the ReadOnly setting in VolumeMounts.
                              type: boolean
                          required:
                          - claimName
                          type: object
                        photonPersistentDisk:
                          description: >-
                            photonPersistentDisk represents a PhotonController persistent disk attached and
                            mounted on kubelets host machine.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            pdID:
                              description: pdID is the ID that identifies Photon Controller persistent disk
                              type: string
                          required:
                          - pdID
                          type: object
                        portworxVolume:
                          description: >-
                            portworxVolume represents a portworx volume attached and mounted on kubelets
                            host machine.
                          properties:
                            fsType:
                              description: >-
                                fSType represents the filesystem type to mount Must be a filesystem type
                                supported by the host operating system.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            volumeID:
                              description: volumeID uniquely identifies a Portworx volume
                              type: string
                          required:
                          - volumeID
                          type: object
                        projected:
                          description: projected items for all in one resources secrets, configmaps, and downward API
                          properties:
                            defaultMode:
                              description: >-
                                defaultMode are the mode bits used to set permissions on created files by
                                default.
                              format: int32
                              type: integer
                            sources:
                              description: sources is the list of volume projections.
                              items:
                                description: Projection that may be projected along with other supported volume types.
                                properties:
                                  clusterTrustBundle:
                                    description: >-
                                      ClusterTrustBundle allows a pod to access the `.spec.trustBundle` field of
                                      ClusterTrustBundle objects in an auto-updating file. 
                                    properties:
                                      labelSelector:
                                        description: Select all ClusterTrustBundles that match this label selector.
                                        properties:
                                          matchExpressions:
                                            description: matchExpressions is a list of label selector requirements.
                                            items:
                                              description: >-
                                                A label selector requirement is a selector that contains values, a key, and an
                                                operator that relates the key and values.
                                              properties:
                                                key:
                                                  description: key is the label key that the selector applies to.
                                                  type: string
                                                operator:
                                                  description: operator represents a key's relationship to a set of values.
                                                  type: string
                                                values:
                                                  description: values is an array of string values.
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
                                            description: matchLabels is a map of {key,value} pairs.
                                            type: object
                                        type: object
                                      name:
                                        description: Select a single ClusterTrustBundle by object name.
                                        type: string
                                      optional:
                                        description: >-
                                          If true, don't block pod startup if the referenced ClusterTrustBundle(s) aren't
                                          available.
                                        type: boolean
                                      path:
                                        description: Relative path from the volume root to write the bundle.
                                        type: string
                                      signerName:
                                        description: Select all ClusterTrustBundles that match this signer name.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                  configMap:
                                    description: configMap information about the configMap data to project
                                    properties:
                                      items:
                                        description: >-
                                          items if unspecified, each key-value pair in the Data field of the referenced
                                          ConfigMap will be projected into the volume as a file whose name is the key and
                                          content is the value.
                                        items:
                                          description: Maps a string key to a path within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: "mode is Optional: mode bits used to set permissions on this file."
                                              format: int32
                                              type: integer
                                            path:
                                              description: path is the relative path of the file to map the key to.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        description: Name of the referent.
                                        type: string
                                      optional:
                                        description: optional specify whether the ConfigMap or its keys must be defined
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  downwardAPI:
                                    description: downwardAPI information about the downwardAPI data to project
                                    properties:
                                      items:
                                        description: Items is a list of DownwardAPIVolume file
                                        items:
                                          description: >-
                                            DownwardAPIVolumeFile represents information to create the file containing the
                                            pod field
                                          properties:
                                            fieldRef:
                                              description: "Required: Selects a field of the pod: only annotations, labels, name, namespace and uid are supported."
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
                                            mode:
                                              description: "Optional: mode bits used to set permissions on this file, must be an octal value between 0000 and 0777 or a decimal value between 0 and 511."
                                              format: int32
                                              type: integer
                                            path:
                                              description: "Required: Path is  the relative path name of the file to be created."
                                              type: string
                                            resourceFieldRef:
                                              description: "Selects a resource of the container: only resources limits and requests (limits.cpu, limits.memory, requests.cpu and requests.memory) are currently supported."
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
                                          required:
                                          - path
                                          type: object
                                        type: array
                                    type: object
                                  secret:
                                    description: secret information about the secret data to project
                                    properties:
                                      items:
                                        description: >-
                                          items if unspecified, each key-value pair in the Data field of the referenced
                                          Secret will be projected into the volume as a file whose name is the key and
                                          content is the value.
                                        items:
                                          description: Maps a string key to a path within a volume.
                                          properties:
                                            key:
                                              description: key is the key to project.
                                              type: string
                                            mode:
                                              description: "mode is Optional: mode bits used to set permissions on this file."
                                              format: int32
                                              type: integer
                                            path:
                                              description: path is the relative path of the file to map the key to.
                                              type: string
                                          required:
                                          - key
                                          - path
                                          type: object
                                        type: array
                                      name:
                                        description: Name of the referent.
                                        type: string
                                      optional:
                                        description: optional field specify whether the Secret or its key must be defined
                                        type: boolean
                                    required:
                                    - name
                                    type: object
                                  serviceAccountToken:
                                    description: serviceAccountToken is information about the serviceAccountToken data to project
                                    properties:
                                      audience:
                                        description: audience is the intended audience of the token.
                                        type: string
                                      expirationSeconds:
                                        description: >-
                                          expirationSeconds is the requested duration of validity of the service account
                                          token.
                                        format: int64
                                        type: integer
                                      path:
                                        description: >-
                                          path is the path relative to the mount point of the file to project the token
                                          into.
                                        type: string
                                    required:
                                    - path
                                    type: object
                                type: object
                              type: array
                          type: object
                        quobyte:
                          description: quobyte represents a Quobyte mount on the host that shares a pod's lifetime.
                          properties:
                            group:
                              description: group to map volume access to Default is no group
                              type: string
                            readOnly:
                              description: >-
                                readOnly here will force the Quobyte volume to be mounted with read-only
                                permissions.
                              type: boolean
                            registry:
                              description: >-
                                registry represents a single or multiple Quobyte Registry services specified as
                                a string as host:port pair (multiple entries are separated with commas) which
                                acts as the central registry for volumes
                              type: string
                            tenant:
                              description: >-
                                tenant owning the given Quobyte volume in the Backend Used with dynamically
                                provisioned Quobyte volumes, value is set by the plugin
                              type: string
                            user:
                              description: user to map volume access to Defaults to serivceaccount user
                              type: string
                            volume:
                              description: volume is a string that references an already created Quobyte volume by name.
                              type: string
                          required:
                          - registry
                          - volume
                          type: object
                        rbd:
                          description: >-
                            rbd represents a Rados Block Device mount on the host that shares a pod's
                            lifetime.
                          properties:
                            fsType:
                              description: fsType is the filesystem type of the volume that you want to mount.
                              type: string
                            image:
                              description: image is the rados image name.
                              type: string
                            keyring:
                              description: keyring is the path to key ring for RBDUser.
                              type: string
                            monitors:
                              description: monitors is a collection of Ceph monitors.
                              items:
                                type: string
                              type: array
                            pool:
                              description: pool is the rados pool name.
                              type: string
                            readOnly:
                              description: readOnly here will force the ReadOnly setting in VolumeMounts.
                              type: boolean
                            secretRef:
                              description: secretRef is name of the authentication secret for RBDUser.
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            user:
                              description: user is the rados user name.
                              type: string
                          required:
                          - image
                          - monitors
                          type: object
                        scaleIO:
                          description: >-
                            scaleIO represents a ScaleIO persistent volume attached and mounted on
                            Kubernetes nodes.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            gateway:
                              description: gateway is the host address of the ScaleIO API Gateway.
                              type: string
                            protectionDomain:
                              description: >-
                                protectionDomain is the name of the ScaleIO Protection Domain for the
                                configured storage.
                              type: string
                            readOnly:
                              description: readOnly Defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: >-
                                secretRef references to the secret for ScaleIO user and other sensitive
                                information.
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            sslEnabled:
                              description: sslEnabled Flag enable/disable SSL communication with Gateway, default false
                              type: boolean
                            storageMode:
                              description: >-
                                storageMode indicates whether the storage for a volume should be
                                ThickProvisioned or ThinProvisioned.
                              type: string
                            storagePool:
                              description: storagePool is the ScaleIO Storage Pool associated with the protection domain.
                              type: string
                            system:
                              description: system is the name of the storage system as configured in ScaleIO.
                              type: string
                            volumeName:
                              description: >-
                                volumeName is the name of a volume already created in the ScaleIO system that
                                is associated with this volume source.
                              type: string
                          required:
                          - gateway
                          - secretRef
                          - system
                          type: object
                        secret:
                          description: secret represents a secret that should populate this volume.
                          properties:
                            defaultMode:
                              description: "defaultMode is Optional: mode bits used to set permissions on created files by default."
                              format: int32
                              type: integer
                            items:
                              description: >-
                                items If unspecified, each key-value pair in the Data field of the referenced
                                Secret will be projected into the volume as a file whose name is the key and
                                content is the value.
                              items:
                                description: Maps a string key to a path within a volume.
                                properties:
                                  key:
                                    description: key is the key to project.
                                    type: string
                                  mode:
                                    description: "mode is Optional: mode bits used to set permissions on this file."
                                    format: int32
                                    type: integer
                                  path:
                                    description: path is the relative path of the file to map the key to.
                                    type: string
                                required:
                                - key
                                - path
                                type: object
                              type: array
                            optional:
                              description: optional field specify whether the Secret or its keys must be defined
                              type: boolean
                            secretName:
                              description: secretName is the name of the secret in the pod's namespace to use.
                              type: string
                          type: object
                        storageos:
                          description: >-
                            storageOS represents a StorageOS volume attached and mounted on Kubernetes
                            nodes.
                          properties:
                            fsType:
                              description: fsType is the filesystem type to mount.
                              type: string
                            readOnly:
                              description: readOnly defaults to false (read/write).
                              type: boolean
                            secretRef:
                              description: >-
                                secretRef specifies the secret to use for obtaining the StorageOS API
                                credentials.
                              properties:
                                name:
                                  description: Name of the referent.
                                  type: string
                              required:
                              - name
                              type: object
                            volumeName:
                              description: volumeName is the human-readable name of the StorageOS volume.
                              type: string
                            volumeNamespace:
                              description: volumeNamespace specifies the scope of the volume within StorageOS.
                              type: string
                          type: object
                        vsphereVolume:
                          description: >-
                            vsphereVolume represents a vSphere volume attached and mounted on kubelets host
                            machine.
                          properties:
                            fsType:
                              description: fsType is filesystem type to mount.
                              type: string
                            storagePolicyID:
                              description: >-
                                storagePolicyID is the storage Policy Based Management (SPBM) profile ID
                                associated with the StoragePolicyName.
                              type: string
                            storagePolicyName:
                              description: storagePolicyName is the storage Policy Based Management (SPBM) profile name.
                              type: string
                            volumePath:
                              description: volumePath is the path that identifies vSphere volume vmdk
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
              steps:
                description: The steps, in order.
                items:
                  description: "One step: a chunk step, which has a `reader`, or `sql`."
                  properties:
                    assert:
                      description: Rules on `totals.NAME` that must hold when the input ends.
                      items:
                        description: A condition with the message to give when it does not hold.
                        properties:
                          message:
                            description: What to say if it is not. By default, the rule itself.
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
                        `assert`.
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
                    name:
                      description: The step's name. It must stay the same once the step has committed.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][A-Za-z0-9_-]*$
                      type: string
                    processors:
                      description: What is done to each item, in order.
                      items:
                        description: One thing that is done to each item.
                        properties:
                          filter:
                            description: Keeps the items for which this expression is true. The others count as filtered.
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of filter
                          rule: "(has(self.filter) ? 1 : 0) == 1"
                      maxItems: 64
                      type: array
                    reader:
                      description: Where the records come from.
                      nullable: true
                      properties:
                        file:
                          description: Reads files.
                          nullable: true
                          properties:
                            path:
                              description: A file or a glob. `$(…)` holds an expression.
                              type: string
                          required:
                          - path
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: needs exactly one of file
                        rule: "(has(self.file) ? 1 : 0) == 1"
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
                    skip:
                      description: "Which bad records are set aside. By default, none: the first one fails the step."
                      nullable: true
                      properties:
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
                                  connection:
                                    description: The connection's name. It may be left out if the job has at most one.
                                    nullable: true
                                    type: string
                                  table:
                                    description: The table, written as in SQL.
                                    type: string
                                required:
                                - table
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - message: needs exactly one of postgres
                              rule: "(has(self.postgres) ? 1 : 0) == 1"
                          maxItems: 4
                          type: array
                      required:
                      - errors
                      type: object
                    sql:
                      description: SQL that is committed exactly once.
                      nullable: true
                      properties:
                        connection:
                          description: The connection's name. It may be left out if the job has at most one.
                          nullable: true
                          type: string
                        query:
                          description: >-
                            One statement, or several if there are no `args`. It must not begin or end a
                            transaction.
                          minLength: 1
                          type: string
                      required:
                      - query
                      type: object
                    totals:
                      additionalProperties:
                        type: string
                      description: >-
                        Sums, by name, of an expression over the items that reach the writers and are
                        not skipped.
                      maxProperties: 64
                      type: object
                    writers:
                      description: >-
                        Where the items go. All PostgreSQL writers share one transaction, and so one
                        connection.
                      items:
                        description: Where a step's items go.
                        properties:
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
                              connection:
                                description: The connection's name. It may be left out if the job has at most one.
                                nullable: true
                                type: string
                              table:
                                description: The table, written as in SQL.
                                type: string
                            required:
                            - table
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: needs exactly one of postgres
                          rule: "(has(self.postgres) ? 1 : 0) == 1"
                      maxItems: 16
                      minItems: 1
                      type: array
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs exactly one of reader, sql
                    rule: "(has(self.reader) ? 1 : 0) + (has(self.sql) ? 1 : 0) == 1"
                  - message: reader needs writers
                    rule: "!has(self.reader) || has(self.writers)"
                  - message: writers needs reader
                    rule: "!has(self.writers) || has(self.reader)"
                  - message: processors needs reader
                    rule: "!has(self.processors) || has(self.reader)"
                  - message: chunkSize needs reader
                    rule: "!has(self.chunkSize) || has(self.reader)"
                  - message: skip needs reader
                    rule: "!has(self.skip) || has(self.reader)"
                  - message: atomic needs reader
                    rule: "!has(self.atomic) || has(self.reader)"
                  - message: totals needs reader
                    rule: "!has(self.totals) || has(self.reader)"
                  - message: assert needs reader
                    rule: "!has(self.assert) || has(self.reader)"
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
            description: The status of a BatchJob, which shows its latest instance, or of a JobInstance.
            nullable: true
            properties:
              attempt:
                type: integer
                description: The number of the latest execution, from 1.
                format: uint32
                minimum: 0.0
              conditions:
                description: >-
                  Complete and Failed for `kubectl wait`; Ready, Reconciling and Stalled for
                  kstatus.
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
                      - Pending
                      - Running
                      - Stopping
                      - Stopped
                      - Completed
                      - Failed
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
                            - Pending
                            - Running
                            - Stopping
                            - Stopped
                            - Completed
                            - Failed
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
              filtered:
                type: integer
                description: Records that were left out on purpose.
                format: uint64
                minimum: 0.0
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
                - Pending
                - Running
                - Stopping
                - Stopped
                - Completed
                - Failed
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
                      - Pending
                      - Running
                      - Stopping
                      - Stopped
                      - Completed
                      - Failed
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
                    written:
                      type: integer
                      description: Records that a writer took.
                      format: uint64
                      minimum: 0.0
                  required:
                  - name
                  - phase
                  type: object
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
      priority: 0
    - name: Step
      type: string
      jsonPath: .status.step
      priority: 0
    - name: Progress
      type: string
      jsonPath: .status.progress
      priority: 0
    - name: Read
      type: integer
      jsonPath: .status.read
      priority: 0
    - name: Written
      type: integer
      jsonPath: .status.written
      priority: 0
    - name: Skipped
      type: integer
      jsonPath: .status.skipped
      priority: 0
    - name: Attempt
      type: integer
      jsonPath: .status.attempt
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    - name: Reason
      type: string
      jsonPath: .status.reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.message
      priority: 1
