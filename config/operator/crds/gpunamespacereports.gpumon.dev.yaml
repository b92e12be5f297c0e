# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpunamespacereports.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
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
            description: "Not used."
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
                description: "Held GPUs that have been idle for five minutes or more."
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
                      description: "If this is None, what this namespace held or ran\
                        \ there is no longer known."
                      enum:
                      - "Full"
                      - "None"
                      - "Partial"
                      type: "string"
                    holders:
                      description: "What this namespace holds there."
                      items:
                        properties:
                          gpuIndex:
                            description: "The card's number on its node, as nvidia-smi\
                              \ shows it."
                            type: "integer"
                          gpuInstance:
                            description: "The id of the MIG instance. Absent for a\
                              \ whole card."
                            type: "integer"
                          gpuUuid:
                            description: "The card's UUID."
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
                            description: "The card's model."
                            type: "string"
                          namespace:
                            description: "Absent for a Slurm job, as are pod and podUid."
                            type: "string"
                          pod:
                            description: "The pod's name."
                            type: "string"
                          podUid:
                            description: "The pod's UID."
                            type: "string"
                          share:
                            description: "How much of the whole card it holds, from\
                              \ 0 to 1."
                            type: "number"
                          since:
                            description: "When it got the GPU, as far as the agent\
                              \ knows."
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
                      description: "This namespace's illegal processes there."
                      items:
                        properties:
                          container:
                            description: "The container's name."
                            type: "string"
                          firstSeen:
                            description: "When it was first seen."
                            type: "string"
                          fix:
                            description: "What to do about it, and how to prevent\
                              \ it."
                            type: "string"
                          gpuHolder:
                            description: "The pod whose GPU it is using, as namespace/name."
                            type: "string"
                          gpuIndex:
                            description: "The card's number on its node, as nvidia-smi\
                              \ shows it."
                            type: "integer"
                          gpuInstance:
                            description: "The id of the MIG instance. Absent for a\
                              \ whole card."
                            type: "integer"
                          gpuUuid:
                            description: "The card's UUID."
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
                            description: "The same in words."
                            type: "string"
                          name:
                            description: "The name that the process gives itself."
                            type: "string"
                          namespace:
                            description: "Absent outside a pod, as are pod, podUid\
                              \ and container."
                            type: "string"
                          owner:
                            description: "The workload, or the host user and systemd\
                              \ unit."
                            type: "string"
                          pid:
                            description: "Its process id on the node."
                            type: "integer"
                          pod:
                            description: "The pod's name."
                            type: "string"
                          podUid:
                            description: "The pod's UID."
                            type: "string"
                          reason:
                            description: "How it got the GPU, such as Privileged."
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
                      description: "The node's name."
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
                description: "The namespace's GPU hours: this month, then the previous\
                  \ month."
                items:
                  properties:
                    allocatedHours:
                      description: "GPU hours that the scheduler granted."
                      type: "number"
                    cluster:
                      description: "The cluster's name on bills."
                      type: "string"
                    clusterId:
                      description: "The UID of the namespace kube-system."
                      type: "string"
                    currency:
                      description: "The currency of the costs."
                      type: "string"
                    month:
                      description: "The month in UTC, such as 2026-11."
                      type: "string"
                    notes:
                      description: "Why the figures may not be whole or final."
                      items:
                        type: "string"
                      type: "array"
                    prices:
                      description: "The prices that these hours had."
                      items:
                        properties:
                          from:
                            description: "The first day that had it."
                            type: "string"
                          model:
                            description: "The card's model."
                            type: "string"
                          perHour:
                            description: "A decimal number."
                            type: "string"
                          pool:
                            description: "The nodes' pool."
                            type: "string"
                          to:
                            description: "The last day that had it."
                            type: "string"
                        required:
                        - "from"
                        - "model"
                        - "perHour"
                        - "to"
                        type: "object"
                      type: "array"
                    remarks:
                      description: "Which detail the figures lack, though they are\
                        \ whole."
                      items:
                        type: "string"
                      type: "array"
                    rows:
                      description: "The hours, by team and model."
                      items:
                        properties:
                          cost:
                            description: "A decimal number. Absent where no hour had\
                              \ a price."
                            type: "string"
                          idleCost:
                            description: "The part of the cost that the idle hours\
                              \ make up."
                            type: "string"
                          idleHours:
                            description: "Allocated hours with no work for five minutes\
                              \ or more."
                            type: "number"
                          illegalHours:
                            description: "Hours of illegal processes, once for each\
                              \ GPU."
                            type: "number"
                          kilowattHours:
                            description: "The cards' energy, by the shares held."
                            type: "number"
                          labels:
                            additionalProperties:
                              type: "string"
                            description: "The values of spec.usage.labels."
                            type: "object"
                          model:
                            description: "The card's model."
                            type: "string"
                          pool:
                            description: "The nodes' pool."
                            type: "string"
                          team:
                            description: "The value of the team label, else the namespace."
                            type: "string"
                          underusedCost:
                            description: "The part of the cost that the underused\
                              \ hours make up."
                            type: "string"
                          underusedHours:
                            description: "The part of working holders' shares that\
                              \ they did not use."
                            type: "number"
                          unmeasuredHours:
                            description: "Allocated hours whose use could not be measured."
                            type: "number"
                          unpricedHours:
                            description: "Allocated hours that had no price, and that\
                              \ the cost leaves out."
                            type: "number"
                          usedHours:
                            description: "Allocated hours, weighted by the holders'\
                              \ own utilization."
                            type: "number"
                          workload:
                            description: "Its kind and name."
                            type: "string"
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
                    workloads:
                      description: "The same hours by workload, pool and labels too.\
                        \ The smallest are named (other)."
                      items:
                        properties:
                          cost:
                            description: "A decimal number. Absent where no hour had\
                              \ a price."
                            type: "string"
                          idleCost:
                            description: "The part of the cost that the idle hours\
                              \ make up."
                            type: "string"
                          idleHours:
                            description: "Allocated hours with no work for five minutes\
                              \ or more."
                            type: "number"
                          illegalHours:
                            description: "Hours of illegal processes, once for each\
                              \ GPU."
                            type: "number"
                          kilowattHours:
                            description: "The cards' energy, by the shares held."
                            type: "number"
                          labels:
                            additionalProperties:
                              type: "string"
                            description: "The values of spec.usage.labels."
                            type: "object"
                          model:
                            description: "The card's model."
                            type: "string"
                          pool:
                            description: "The nodes' pool."
                            type: "string"
                          team:
                            description: "The value of the team label, else the namespace."
                            type: "string"
                          underusedCost:
                            description: "The part of the cost that the underused\
                              \ hours make up."
                            type: "string"
                          underusedHours:
                            description: "The part of working holders' shares that\
                              \ they did not use."
                            type: "number"
                          unmeasuredHours:
                            description: "Allocated hours whose use could not be measured."
                            type: "number"
                          unpricedHours:
                            description: "Allocated hours that had no price, and that\
                              \ the cost leaves out."
                            type: "number"
                          usedHours:
                            description: "Allocated hours, weighted by the holders'\
                              \ own utilization."
                            type: "number"
                          workload:
                            description: "Its kind and name."
                            type: "string"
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
              waiting:
                description: "Why its pods wait for GPUs, for the 50 workloads that\
                  \ have waited longest."
                items:
                  properties:
                    id:
                      description: "Tells it from the namespace's other waits."
                      type: "string"
                    obstacles:
                      description: "The free GPUs that it cannot use."
                      items:
                        properties:
                          gpus:
                            description: "How many free GPUs."
                            type: "integer"
                          where:
                            description: "Where they are, and why it cannot use them."
                            type: "string"
                        type: "object"
                      type: "array"
                    reason:
                      description: "Why, in one word, such as Fragmented or Stranded."
                      type: "string"
                    remarks:
                      description: "What would let it in, and what its scheduler or\
                        \ queue says."
                      items:
                        type: "string"
                      type: "array"
                    subject:
                      description: "What waits."
                      properties:
                        gpus:
                          description: "The GPUs that they ask for in all. Absent\
                            \ where that is not known."
                          type: "number"
                        model:
                          description: "The model that they need, or any."
                          type: "string"
                        namespace:
                          description: "Its namespace."
                          type: "string"
                        pod:
                          description: "The pod that has waited longest. Absent if\
                            \ there is no pod yet."
                          type: "string"
                        pods:
                          description: "How many pods wait alike."
                          type: "integer"
                        request:
                          description: "What each pod asks for, in words."
                          type: "string"
                        since:
                          description: "Since when."
                          type: "string"
                        workload:
                          description: "Its workload's kind and name."
                          type: "string"
                      type: "object"
                    summary:
                      description: "Why, in a sentence."
                      type: "string"
                  type: "object"
                type: "array"
            required:
            - "coverage"
            - "nodes"
            - "omittedNodes"
            type: "object"
            description: "What gpumon has found. Only gpumon writes it."
        type: "object"
        description: "The GPUs that this namespace holds or misuses, and its GPU hours."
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
