# The CRDs and the operator, for Flux and Argo CD. The CRDs of history have marks that keep both from
# pruning them. They must stay in this list: a CRD that leaves it is pruned by the marks of the live
# object, which may have none yet. kubectl obeys no such mark, so with kubectl use ./base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/gpucards.gpumon.dev.yaml
  - crds/gpujobreports.gpumon.dev.yaml
  - crds/gpumonitorings.gpumon.dev.yaml
  - crds/gpunamespacereports.gpumon.dev.yaml
  - crds/gpunodereports.gpumon.dev.yaml
  - crds/gpunodeusages.gpumon.dev.yaml
  - crds/gpuusages.gpumon.dev.yaml
  - base
