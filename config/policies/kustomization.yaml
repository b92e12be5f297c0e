# Holds each agent to its own report, and the operator to its own objects. It needs Kubernetes 1.32 or newer.
# Name it under components in your overlay of ../operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - policies.yaml
