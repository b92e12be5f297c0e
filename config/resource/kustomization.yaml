# Apply this last and delete it first: only a running operator can restore the ClusterPolicy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - gpumonitoring.yaml
