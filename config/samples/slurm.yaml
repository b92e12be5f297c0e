# First: scontrol token username=monitor lifespan=31536000 > token
#        kubectl create secret generic slurm -n gpumon --from-file=token
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
spec:
  slurm:
    url: http://slurm-restapi.slurm:6820
    user: monitor
    tokenSecretRef: {name: slurm, key: token}
