apiVersion: v2
name: gpu-monitoring
description: Sets up GPU monitoring and finds GPU use that bypasses the scheduler.
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.29.0-0"
keywords: [gpu, nvidia, dcgm, monitoring]
