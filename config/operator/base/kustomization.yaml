# The operator without its CRDs, for kubectl: deleting this leaves the ledger alone.
# Apply ../../../crds first, and ../../resource after it.
# In your overlay, replace the image named gpumon with your own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - operator.yaml
