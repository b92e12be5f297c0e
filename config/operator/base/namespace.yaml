apiVersion: v1
kind: Namespace
metadata:
  name: gpumon
  labels:
    # The agent is privileged and shares the host's PID namespace.
    pod-security.kubernetes.io/enforce: privileged
