# A reduced ClusterPolicy CRD, for runs without GPUMON_REFERENCE_DATA.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.nvidia.com
spec:
  group: nvidia.com
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                dcgmExporter:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    config:
                      type: object
                      properties:
                        name: {type: string}
