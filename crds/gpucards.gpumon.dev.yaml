# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpucards.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
    argocd.argoproj.io/sync-options: "Prune=false,Delete=false"
    helm.sh/resource-policy: "keep"
    kustomize.toolkit.fluxcd.io/prune: "disabled"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuCard"
    plural: "gpucards"
    singular: "gpucard"
  scope: "Cluster"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              heldFor:
                description: "The id of the incident that made it a repeat offender,\
                  \ until it is inspected."
                type: "string"
              incidents:
                description: "Its incidents, newest first."
                items:
                  properties:
                    bootId:
                      description: "The last boot of the node in which it got a symptom."
                      type: "string"
                    end:
                      description: "Absent while it lasts."
                      properties:
                        by:
                          description: "Who ran gpumon clear."
                          type: "string"
                        how:
                          description: "Cleared, Reboot, Replaced, Recovered, or Gone\
                            \ if its Node or card left unseen."
                          type: "string"
                        lastRecord:
                          description: "The number of the last XID in that boot's\
                            \ kernel log by then, or -1."
                          type: "integer"
                        note:
                          description: "What that person wrote."
                          type: "string"
                        time:
                          description: "When it ended."
                          type: "string"
                      type: "object"
                    hardware:
                      description: "What failed."
                      properties:
                        driverVersion:
                          description: "The version of the driver."
                          type: "string"
                        index:
                          description: "The card's number on its node, as nvidia-smi\
                            \ shows it."
                          type: "integer"
                        model:
                          description: "The model of the card, or of the node's cards."
                          type: "string"
                        partNumber:
                          description: "The board's part number."
                          type: "string"
                        serial:
                          description: "The board's serial number."
                          type: "string"
                        slot:
                          description: "Its PCI address, or a port's name. Empty for\
                            \ the whole node."
                          type: "string"
                        uuid:
                          description: "The card's UUID. Absent for a switch, a port\
                            \ and the whole node."
                          type: "string"
                        vbios:
                          description: "The version of its firmware, the VBIOS."
                          type: "string"
                      type: "object"
                    id:
                      description: "Tells it from the node's other incidents."
                      type: "string"
                    jobsHit:
                      description: "How many workloads were on the GPU."
                      type: "integer"
                    loss:
                      description: "The GPU time that it has cost."
                      properties:
                        earlierSeconds:
                          description: "The GPU seconds that were lost before that."
                          type: "integer"
                        gpus:
                          description: "The broken GPUs, and the free ones behind\
                            \ the node's cordon."
                          type: "integer"
                        since:
                          description: "Since when it has been that many."
                          type: "string"
                      type: "object"
                    memory:
                      description: "The card's memory counters. Absent where none\
                        \ was read."
                      properties:
                        remapFailed:
                          description: "1 if a bad row could not be remapped, else\
                            \ 0."
                          type: "integer"
                        retiredPages:
                          description: "Pages given up, before Ampere."
                          type: "integer"
                        rowsRemappedCorrectable:
                          description: "Rows replaced by spares after correctable\
                            \ errors."
                          type: "integer"
                        rowsRemappedUncorrectable:
                          description: "Rows replaced by spares after uncorrectable\
                            \ errors."
                          type: "integer"
                        sramThresholdExceeded:
                          description: "1 if the memory on the chip has had too many\
                            \ errors, else 0."
                          type: "integer"
                        uncorrectableErrors:
                          description: "Uncorrectable errors since the driver was\
                            \ loaded."
                          type: "integer"
                      type: "object"
                    node:
                      description: "The node in which it happened."
                      type: "string"
                    start:
                      description: "When it began."
                      type: "string"
                    symptoms:
                      description: "What was seen, the first symptom first."
                      items:
                        properties:
                          action:
                            description: "Reset, Reboot or Replace. Absent for a link."
                            type: "string"
                          cause:
                            description: "A fault's cause, or the name of a link's\
                              \ check."
                            type: "string"
                          code:
                            description: "Of the XID or SXid."
                            type: "integer"
                          faultId:
                            description: "The id of its fault. Empty for a link."
                            type: "string"
                          key:
                            description: "Its cause, code and device, which stay the\
                              \ same when it comes back."
                            type: "string"
                          line:
                            description: "The driver's line in the kernel log, without\
                              \ the process."
                            type: "string"
                          message:
                            description: "What happened."
                            type: "string"
                        type: "object"
                      maxItems: 8
                      type: "array"
                  type: "object"
                maxItems: 40
                type: "array"
              inspections:
                description: "Each time that gpumon clear ended a hold."
                items:
                  properties:
                    by:
                      description: "Who ran gpumon clear."
                      type: "string"
                    incident:
                      description: "The id of the incident that the card was held\
                        \ for."
                      type: "string"
                    note:
                      description: "What that person wrote."
                      type: "string"
                    time:
                      description: "When it was recorded."
                      type: "string"
                  type: "object"
                maxItems: 40
                type: "array"
              shared:
                description: "The ids of those that many cards had together. They\
                  \ are no repeats."
                items:
                  type: "string"
                maxItems: 40
                type: "array"
              uuid:
                description: "The card's UUID. Absent in a node's record."
                type: "string"
              version:
                description: "The oldest format whose readers can use it."
                type: "integer"
            type: "object"
            description: "What gpumon has counted. Only gpumon writes it."
          status:
            type: "object"
            description: "Not used."
        type: "object"
        required:
        - "spec"
        description: "The incidents of one card, or of a node's other hardware. gpumon\
          \ card explains it."
    served: true
    storage: true
    additionalPrinterColumns:
    - name: "Node"
      type: "string"
      jsonPath: ".spec.incidents[0].node"
    - name: "Serial"
      type: "string"
      jsonPath: ".spec.incidents[0].hardware.serial"
    - name: "Held for"
      type: "string"
      jsonPath: ".spec.heldFor"
    - name: "Last"
      type: "date"
      jsonPath: ".spec.incidents[0].start"
    - name: "What"
      type: "string"
      jsonPath: ".spec.incidents[0].symptoms[0].message"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
