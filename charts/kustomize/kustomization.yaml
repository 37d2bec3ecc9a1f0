# Lets Kustomize rewrite the names of Secrets, ConfigMaps and claims in BatchJobs. Add this folder to `components`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
