# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpunamespacereports.gpumon.dev"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuNamespaceReport"
    plural: "gpunamespacereports"
    singular: "gpunamespacereport"
  scope: "Namespaced"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: "object"
          status:
            properties:
              coverage:
                description: "Full, Partial or None: how much is seen of the nodes\
                  \ that are listed here."
                enum:
                - "Full"
                - "None"
                - "Partial"
                type: "string"
              heldGpus:
                description: "GPUs held. A share counts as its part of a card."
                type: "number"
              idleGpus:
                description: "Those of them that have been idle for five minutes or\
                  \ more."
                type: "number"
              illegalProcessCount:
                description: "Illegal processes of this namespace's pods."
                type: "integer"
              intruders:
                description: "Illegal processes, of anyone, on what this namespace\
                  \ holds."
                type: "integer"
              nodes:
                description: "The nodes where it holds or misuses a GPU."
                items:
                  properties:
                    coverage:
                      description: "Under None, what this namespace held or ran there\
                        \ is no longer known."
                      enum:
                      - "Full"
                      - "None"
                      - "Partial"
                      type: "string"
                    holders:
                      items:
                        properties:
                          gpuIndex:
                            type: "integer"
                          gpuInstance:
                            type: "integer"
                          gpuUuid:
                            type: "string"
                          idleSince:
                            description: "Set once its own processes have done no\
                              \ work for five minutes."
                            type: "string"
                          intruders:
                            description: "Illegal processes on what it holds."
                            type: "integer"
                          measured:
                            description: "False where its work cannot be measured.\
                              \ It is then never called idle."
                            type: "boolean"
                          memoryBytes:
                            description: "The memory that it asked for, else its share\
                              \ of the card's."
                            type: "integer"
                          model:
                            type: "string"
                          namespace:
                            description: "Absent for a Slurm job, as are pod and podUid."
                            type: "string"
                          pod:
                            type: "string"
                          podUid:
                            type: "string"
                          share:
                            description: "How much of the whole card it holds, from\
                              \ 0 to 1."
                            type: "number"
                          since:
                            type: "string"
                          workload:
                            description: "Its kind and name, such as Job/train."
                            type: "string"
                        required:
                        - "gpuIndex"
                        - "gpuUuid"
                        - "intruders"
                        - "measured"
                        - "memoryBytes"
                        - "model"
                        - "share"
                        - "since"
                        - "workload"
                        type: "object"
                      type: "array"
                    illegalProcesses:
                      items:
                        properties:
                          container:
                            type: "string"
                          firstSeen:
                            type: "string"
                          fix:
                            type: "string"
                          gpuHolder:
                            description: "The pod whose GPU it is using, as namespace/name."
                            type: "string"
                          gpuIndex:
                            type: "integer"
                          gpuInstance:
                            type: "integer"
                          gpuUuid:
                            type: "string"
                          id:
                            description: "The PID, its start time and the device:\
                              \ this stays unique when PIDs are reused."
                            type: "string"
                          lastSeen:
                            description: "When it ended, stopped being illegal or\
                              \ went out of sight."
                            type: "string"
                          message:
                            type: "string"
                          name:
                            type: "string"
                          namespace:
                            type: "string"
                          owner:
                            description: "The workload, or the host user and systemd\
                              \ unit."
                            type: "string"
                          pid:
                            type: "integer"
                          pod:
                            type: "string"
                          podUid:
                            type: "string"
                          reason:
                            type: "string"
                        required:
                        - "firstSeen"
                        - "fix"
                        - "gpuIndex"
                        - "gpuUuid"
                        - "id"
                        - "message"
                        - "name"
                        - "owner"
                        - "pid"
                        - "reason"
                        type: "object"
                      type: "array"
                    node:
                      type: "string"
                  required:
                  - "coverage"
                  - "holders"
                  - "illegalProcesses"
                  - "node"
                  type: "object"
                type: "array"
              omittedNodes:
                description: "How many more nodes there are than fit here. Those with\
                  \ findings or idle GPUs come first."
                type: "integer"
              usage:
                description: "Its GPU hours of this month, and then of the last."
                items:
                  properties:
                    allocatedHours:
                      type: "number"
                    currency:
                      type: "string"
                    month:
                      description: "In UTC, such as 2026-11."
                      type: "string"
                    notes:
                      description: "Why the figures may not be whole or final."
                      items:
                        type: "string"
                      type: "array"
                    rows:
                      description: "By team and model."
                      items:
                        properties:
                          cost:
                            description: "A decimal number. Absent where no hour had\
                              \ a price."
                            type: "string"
                          idleCost:
                            type: "string"
                          idleHours:
                            type: "number"
                          illegalHours:
                            type: "number"
                          kilowattHours:
                            type: "number"
                          model:
                            type: "string"
                          team:
                            type: "string"
                          unmeasuredHours:
                            type: "number"
                          unpricedHours:
                            description: "Allocated hours that had no price, and that\
                              \ the cost leaves out."
                            type: "number"
                          usedHours:
                            type: "number"
                        required:
                        - "idleHours"
                        - "illegalHours"
                        - "kilowattHours"
                        - "model"
                        - "team"
                        - "unmeasuredHours"
                        - "unpricedHours"
                        - "usedHours"
                        type: "object"
                      type: "array"
                  required:
                  - "allocatedHours"
                  - "currency"
                  - "month"
                  - "notes"
                  - "rows"
                  type: "object"
                type: "array"
            required:
            - "coverage"
            - "nodes"
            - "omittedNodes"
            type: "object"
        type: "object"
    served: true
    storage: true
    additionalPrinterColumns:
    - name: "Held"
      type: "number"
      jsonPath: ".status.heldGpus"
    - name: "Idle"
      type: "number"
      jsonPath: ".status.idleGpus"
    - name: "Illegal"
      type: "integer"
      jsonPath: ".status.illegalProcessCount"
    - name: "Intruders"
      type: "integer"
      jsonPath: ".status.intruders"
    - name: "Coverage"
      type: "string"
      jsonPath: ".status.coverage"
    - name: "Hours this month"
      type: "number"
      jsonPath: ".status.usage[0].allocatedHours"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
