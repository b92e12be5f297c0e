# The CRDs and the operator. Apply this before ../resource, and delete it after.
# In your overlay, replace the image named gpumon with your own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/gpumonitorings.gpumon.dev.yaml
  - crds/gpunamespacereports.gpumon.dev.yaml
  - crds/gpunodereports.gpumon.dev.yaml
  - crds/gpunodeusages.gpumon.dev.yaml
  - crds/gpuusages.gpumon.dev.yaml
  - namespace.yaml
  - operator.yaml
