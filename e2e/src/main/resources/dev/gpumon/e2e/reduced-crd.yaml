# Any other project's CRD, for runs without GPUMON_REFERENCE_DATA. ControlPlane fills in the names.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %1$s.%2$s
spec:
  group: %2$s
  scope: %5$s
  names: {kind: %3$s, plural: %1$s}
  versions:
    - name: %4$s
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
                # As in NVIDIA's kinds, so that the field that we own is a field of its own.
                dcgmExporter:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    config:
                      type: object
                      properties:
                        name: {type: string}
