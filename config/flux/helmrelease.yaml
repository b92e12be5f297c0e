# Set url to your copy of this repository, and image.repository to your image.
apiVersion: v1
kind: Namespace
metadata:
  name: gpumon
  labels:
    # The agent is privileged, and Flux cannot label a namespace that it creates itself.
    pod-security.kubernetes.io/enforce: privileged
---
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
      # Otherwise a commit counts only if it changes the chart's version.
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: gpumon}
  install:
    crds: CreateReplace
  upgrade:
    # By default Flux, like Helm, never upgrades CRDs.
    crds: CreateReplace
  driftDetection:
    mode: enabled
  values:
    image:
      repository: REGISTRY/gpumon
