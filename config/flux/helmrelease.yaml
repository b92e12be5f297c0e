# Set url to your copy of this repository, and image.repository to your image.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: gpumon
  namespace: flux-system
spec:
  interval: 10m
  url: https://git.example.com/platform/gpumon.git
  ref:
    branch: main
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: gpumon
  namespace: flux-system
spec:
  interval: 10m
  releaseName: gpumon
  targetNamespace: gpumon
  chart:
    spec:
      chart: helm/gpu-monitoring
      sourceRef: {kind: GitRepository, name: gpumon}
  install:
    createNamespace: true
    crds: CreateReplace
  upgrade:
    # By default Flux, like Helm, never upgrades CRDs.
    crds: CreateReplace
  driftDetection:
    mode: enabled
  values:
    image:
      repository: REGISTRY/gpumon
