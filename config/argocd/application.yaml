# Set repoURL to your copy of this repository, and image.repository to your image.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gpumon
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/gpumon.git
    targetRevision: main
    path: helm/gpu-monitoring
    helm:
      valuesObject:
        image:
          repository: REGISTRY/gpumon
  destination:
    server: https://kubernetes.default.svc
    namespace: gpumon
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: privileged
