# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpunodereports.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuNodeReport"
    plural: "gpunodereports"
    singular: "gpunodereport"
  scope: "Cluster"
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
              agentPod:
                description: "The pod that wrote this. The report counts only while\
                  \ that pod is Ready; soon after, the operator sets coverage to None."
                type: "string"
              agentVersion:
                description: "The agent's release. Absent before 0.2.0."
                type: "string"
              blindSpots:
                description: "What the agent cannot see, and why."
                items:
                  properties:
                    message:
                      description: "What is wrong with it."
                      type: "string"
                    source:
                      description: "The input that fails, such as the driver or the\
                        \ kubelet."
                      type: "string"
                  required:
                  - "message"
                  - "source"
                  type: "object"
                maxItems: 16
                type: "array"
              coverage:
                description: "How much of the node is seen: Full has no blind spot,\
                  \ and None sees no process."
                enum:
                - "Full"
                - "None"
                - "Partial"
                type: "string"
              endedProcesses:
                description: "The latest findings that are over, newest first."
                items:
                  properties:
                    container:
                      description: "The container's name."
                      type: "string"
                    firstSeen:
                      description: "When it was first seen."
                      type: "string"
                    fix:
                      description: "What to do about it, and how to prevent it."
                      type: "string"
                    gpuHolder:
                      description: "The pod whose GPU it is using, as namespace/name."
                      type: "string"
                    gpuIndex:
                      description: "The card's number on its node, as nvidia-smi shows\
                        \ it."
                      type: "integer"
                    gpuInstance:
                      description: "The id of the MIG instance. Absent for a whole\
                        \ card."
                      type: "integer"
                    gpuUuid:
                      description: "The card's UUID."
                      type: "string"
                    id:
                      description: "The PID, its start time and the device: this stays\
                        \ unique when PIDs are reused."
                      type: "string"
                    lastSeen:
                      description: "When it ended, stopped being illegal or went out\
                        \ of sight."
                      type: "string"
                    message:
                      description: "The same in words."
                      type: "string"
                    name:
                      description: "The name that the process gives itself."
                      type: "string"
                    namespace:
                      description: "Absent outside a pod, as are pod, podUid and container."
                      type: "string"
                    owner:
                      description: "The workload, or the host user and systemd unit."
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
                maxItems: 20
                type: "array"
              exemptProcesses:
                additionalProperties:
                  type: "integer"
                description: "How many processes each exemption rule matches, by the\
                  \ rule's name."
                type: "object"
              exporter:
                description: "What the agent gets from this node's dcgm-exporter.\
                  \ Absent where none is meant to run."
                properties:
                  lastServed:
                    description: "The last pod that served on this node."
                    properties:
                      configMap:
                        description: "The metrics ConfigMap that it mounted; empty\
                          \ for none."
                        type: "string"
                      podCreated:
                        description: "When that pod was created."
                        type: "string"
                    required:
                    - "configMap"
                    - "podCreated"
                    type: "object"
                  message:
                    description: "The same in words."
                    type: "string"
                  pod:
                    description: "The exporter's pod. Absent where the node should\
                      \ have one and has none."
                    type: "string"
                  result:
                    description: "Serving, Starting, Failing, Down or NotVerified."
                    type: "string"
                required:
                - "message"
                - "result"
                type: "object"
              faults:
                description: "What needs a reset, a reboot or a new card, worst first."
                items:
                  properties:
                    action:
                      description: "Reset, Reboot, Inspect or Replace."
                      type: "string"
                    bootId:
                      description: "The boot of the node in which it was found."
                      type: "string"
                    cause:
                      description: "Xid, SXid, DriverRequest, RebootRequest, GpuLost,\
                        \ GpuMissing, RowRemapping, RetiredPages, SramThreshold or\
                        \ RepeatOffender."
                      type: "string"
                    code:
                      description: "Of the XID or SXid."
                      type: "integer"
                    firstSeen:
                      description: "When it was found."
                      type: "string"
                    gpuIndex:
                      description: "The card's number on its node, as nvidia-smi shows\
                        \ it."
                      type: "integer"
                    gpuUuid:
                      description: "Absent for an NVSwitch, for a RebootRequest, and\
                        \ for a card that could not be identified."
                      type: "string"
                    hitPods:
                      description: "The pods that were on the GPU."
                      items:
                        properties:
                          name:
                            description: "The pod's name."
                            type: "string"
                          namespace:
                            description: "The pod's namespace."
                            type: "string"
                          uid:
                            description: "The pod's UID."
                            type: "string"
                        required:
                        - "name"
                        - "namespace"
                        - "uid"
                        type: "object"
                      maxItems: 16
                      type: "array"
                    id:
                      description: "The same for as long as the fault stands."
                      type: "string"
                    message:
                      description: "What happened, and what to do."
                      type: "string"
                    pciAddress:
                      description: "Where the device is on the PCI bus."
                      type: "string"
                  required:
                  - "action"
                  - "bootId"
                  - "cause"
                  - "firstSeen"
                  - "hitPods"
                  - "id"
                  - "message"
                  - "pciAddress"
                  type: "object"
                maxItems: 32
                type: "array"
              gpuCount:
                description: "How many cards the driver lists."
                type: "integer"
              gpus:
                description: "The cards."
                items:
                  properties:
                    driverVersion:
                      description: "The version of its driver."
                      type: "string"
                    gpm:
                      description: "Whether it has GPM, through which the agent measures\
                        \ its activity. Absent where that is not known."
                      type: "boolean"
                    index:
                      description: "The card's number on its node, as nvidia-smi shows\
                        \ it."
                      type: "integer"
                    memoryBytes:
                      description: "The memory that it has."
                      type: "integer"
                    mode:
                      description: "How it is handed out: Exclusive, Share or None."
                      type: "string"
                    model:
                      description: "The card's model."
                      type: "string"
                    partNumber:
                      description: "The board's part number."
                      type: "string"
                    serial:
                      description: "The board's serial number, which a vendor asks\
                        \ for."
                      type: "string"
                    sramThresholdExceeded:
                      description: "Whether the memory on the chip has had so many\
                        \ errors that the card must be replaced. Absent where the\
                        \ driver does not say."
                      type: "boolean"
                    uuid:
                      description: "The card's UUID."
                      type: "string"
                    vbios:
                      description: "The version of its firmware, the VBIOS."
                      type: "string"
                  required:
                  - "index"
                  - "uuid"
                  type: "object"
                maxItems: 64
                type: "array"
              health:
                description: "The worst outcome of each check."
                items:
                  properties:
                    check:
                      description: "The check's name."
                      type: "string"
                    reason:
                      description: "Why, in words."
                      type: "string"
                    result:
                      description: "How it came out."
                      enum:
                      - "fail"
                      - "pass"
                      - "unknown"
                      type: "string"
                  required:
                  - "check"
                  - "reason"
                  - "result"
                  type: "object"
                maxItems: 32
                type: "array"
              holders:
                description: "Who holds each GPU or MIG instance. While mode is absent,\
                  \ these are the last that were known."
                items:
                  properties:
                    gpuIndex:
                      description: "The card's number on its node, as nvidia-smi shows\
                        \ it."
                      type: "integer"
                    gpuInstance:
                      description: "The id of the MIG instance. Absent for a whole\
                        \ card."
                      type: "integer"
                    gpuUuid:
                      description: "The card's UUID."
                      type: "string"
                    idleSince:
                      description: "Set once its own processes have done no work for\
                        \ five minutes."
                      type: "string"
                    intruders:
                      description: "Illegal processes on what it holds."
                      type: "integer"
                    measured:
                      description: "False where its work cannot be measured. It is\
                        \ then never called idle."
                      type: "boolean"
                    memoryBytes:
                      description: "The memory that it asked for, else its share of\
                        \ the card's."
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
                      description: "How much of the whole card it holds, from 0 to\
                        \ 1."
                      type: "number"
                    since:
                      description: "When it got the GPU, as far as the agent knows."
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
                maxItems: 512
                type: "array"
              illegalProcessCount:
                description: "The exact count; a process counts once for each GPU.\
                  \ Absent while the agent is blind."
                type: "integer"
              illegalProcesses:
                description: "The oldest illegal processes."
                items:
                  properties:
                    container:
                      description: "The container's name."
                      type: "string"
                    firstSeen:
                      description: "When it was first seen."
                      type: "string"
                    fix:
                      description: "What to do about it, and how to prevent it."
                      type: "string"
                    gpuHolder:
                      description: "The pod whose GPU it is using, as namespace/name."
                      type: "string"
                    gpuIndex:
                      description: "The card's number on its node, as nvidia-smi shows\
                        \ it."
                      type: "integer"
                    gpuInstance:
                      description: "The id of the MIG instance. Absent for a whole\
                        \ card."
                      type: "integer"
                    gpuUuid:
                      description: "The card's UUID."
                      type: "string"
                    id:
                      description: "The PID, its start time and the device: this stays\
                        \ unique when PIDs are reused."
                      type: "string"
                    lastSeen:
                      description: "When it ended, stopped being illegal or went out\
                        \ of sight."
                      type: "string"
                    message:
                      description: "The same in words."
                      type: "string"
                    name:
                      description: "The name that the process gives itself."
                      type: "string"
                    namespace:
                      description: "Absent outside a pod, as are pod, podUid and container."
                      type: "string"
                    owner:
                      description: "The workload, or the host user and systemd unit."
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
                maxItems: 20
                type: "array"
              mode:
                description: "Exclusive, Share or None. Absent while allocations are\
                  \ not known."
                type: "string"
              overallHealth:
                description: "pass, fail or unknown, for the node as a whole."
                type: "string"
              past:
                description: "What the agent must remember across a restart."
                properties:
                  cards:
                    description: "Each GPU's links at their best."
                    items:
                      properties:
                        bootId:
                          description: "The last boot in which it was seen."
                          type: "string"
                        index:
                          description: "The card's number on its node, as nvidia-smi\
                            \ shows it."
                          type: "integer"
                        narrowed:
                          description: "Whether its PCIe link was found too narrow,\
                            \ which an idle spell does not undo."
                          type: "boolean"
                        nvLinks:
                          description: "The most NVLinks that it has had up."
                          type: "integer"
                        pciAddress:
                          description: "Where the device is on the PCI bus."
                          type: "string"
                        pcieWidth:
                          description: "The most PCIe lanes that it has had."
                          type: "integer"
                        uuid:
                          description: "The card's UUID."
                          type: "string"
                      required:
                      - "bootId"
                      - "index"
                      - "narrowed"
                      - "nvLinks"
                      - "pciAddress"
                      - "pcieWidth"
                      - "uuid"
                      type: "object"
                    maxItems: 64
                    type: "array"
                  drivers:
                    description: "The drivers that the node has run, newest first."
                    items:
                      properties:
                        model:
                          description: "The model of the node's cards."
                          type: "string"
                        since:
                          description: "When the agent first saw it."
                          type: "string"
                        version:
                          description: "Its version."
                          type: "string"
                      required:
                      - "model"
                      - "since"
                      - "version"
                      type: "object"
                    maxItems: 8
                    type: "array"
                  incidents:
                    description: "Incidents that last, or whose end no GpuCard has\
                      \ yet."
                    items:
                      properties:
                        bootId:
                          description: "The last boot of the node in which it got\
                            \ a symptom."
                          type: "string"
                        end:
                          description: "Absent while it lasts."
                          properties:
                            by:
                              description: "Who ran gpumon clear."
                              type: "string"
                            how:
                              description: "Cleared, Reboot, Replaced, Recovered,\
                                \ or Gone if its Node or card left unseen."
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
                              description: "The model of the card, or of the node's\
                                \ cards."
                              type: "string"
                            partNumber:
                              description: "The board's part number."
                              type: "string"
                            serial:
                              description: "The board's serial number."
                              type: "string"
                            slot:
                              description: "Its PCI address, or a port's name. Empty\
                                \ for the whole node."
                              type: "string"
                            uuid:
                              description: "The card's UUID. Absent for a switch,\
                                \ a port and the whole node."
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
                              description: "The GPU seconds that were lost before\
                                \ that."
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
                              description: "1 if a bad row could not be remapped,\
                                \ else 0."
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
                              description: "1 if the memory on the chip has had too\
                                \ many errors, else 0."
                              type: "integer"
                            uncorrectableErrors:
                              description: "Uncorrectable errors since the driver\
                                \ was loaded."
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
                                description: "Reset, Reboot or Replace. Absent for\
                                  \ a link."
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
                                description: "Its cause, code and device, which stay\
                                  \ the same when it comes back."
                                type: "string"
                              line:
                                description: "The driver's line in the kernel log,\
                                  \ without the process."
                                type: "string"
                              message:
                                description: "What happened."
                                type: "string"
                            type: "object"
                          maxItems: 8
                          type: "array"
                      type: "object"
                    maxItems: 32
                    type: "array"
                  ports:
                    description: "The InfiniBand and RoCE ports that have been up."
                    items:
                      properties:
                        gigabits:
                          description: "Its best rate."
                          type: "integer"
                        name:
                          description: "The adapter's name, such as mlx5_0."
                          type: "string"
                        pciAddress:
                          description: "Where the device is on the PCI bus."
                          type: "string"
                        port:
                          description: "The port's number on its adapter."
                          type: "string"
                      required:
                      - "gigabits"
                      - "name"
                      - "pciAddress"
                      - "port"
                      type: "object"
                    maxItems: 64
                    type: "array"
                  repairs:
                    description: "The latest uses of gpumon clear, newest first."
                    items:
                      properties:
                        by:
                          description: "The person's user name."
                          type: "string"
                        cleared:
                          description: "The ids of the faults that it ended."
                          items:
                            type: "string"
                          maxItems: 32
                          type: "array"
                        id:
                          description: "Tells one repair from another."
                          type: "string"
                        note:
                          description: "What the person wrote."
                          type: "string"
                        time:
                          description: "When the agent took it in."
                          type: "string"
                      required:
                      - "cleared"
                      - "id"
                      - "note"
                      - "time"
                      type: "object"
                    maxItems: 5
                    type: "array"
                required:
                - "cards"
                - "ports"
                - "repairs"
                type: "object"
              visibleDevices:
                description: "To whom NVIDIA_VISIBLE_DEVICES alone grants a GPU on\
                  \ this node."
                properties:
                  file:
                    description: "The file of the node that says so."
                    type: "string"
                  grantsTo:
                    description: "AnyPod, RuntimeClass (a pod that names NVIDIA's),\
                      \ Privileged, Never or Unknown."
                    type: "string"
                  message:
                    description: "The same in words."
                    type: "string"
                required:
                - "grantsTo"
                - "message"
                type: "object"
              xids:
                description: "XIDs from the kernel log, worst and newest first."
                items:
                  properties:
                    action:
                      description: "None, RestartJob, Reset, Reboot, Replace or Unknown."
                      type: "string"
                    bootId:
                      description: "With sequence, the last kernel log record that\
                        \ was counted."
                      type: "string"
                    boots:
                      description: "In how many boots of the node it has happened."
                      type: "integer"
                    code:
                      description: "Its number."
                      type: "integer"
                    count:
                      description: "How often it has happened."
                      type: "integer"
                    gpuUuid:
                      description: "Absent for an NVSwitch, and for a card that could\
                        \ not be identified."
                      type: "string"
                    kind:
                      description: "Xid for a GPU, SXid for an NVSwitch."
                      type: "string"
                    lastSeen:
                      description: "When it last happened."
                      type: "string"
                    pciAddress:
                      description: "Where the device is on the PCI bus."
                      type: "string"
                    pods:
                      description: "The pods on the GPU when it last happened, as\
                        \ namespace/name."
                      items:
                        type: "string"
                      maxItems: 8
                      type: "array"
                    sequence:
                      description: "The number of that record in the kernel log."
                      type: "integer"
                  required:
                  - "action"
                  - "bootId"
                  - "boots"
                  - "code"
                  - "count"
                  - "kind"
                  - "lastSeen"
                  - "pciAddress"
                  - "pods"
                  - "sequence"
                  type: "object"
                maxItems: 32
                type: "array"
            required:
            - "agentPod"
            - "blindSpots"
            - "coverage"
            - "endedProcesses"
            - "gpuCount"
            - "gpus"
            - "illegalProcesses"
            type: "object"
            description: "What gpumon has found. Only gpumon writes it."
        type: "object"
        description: "What the agent sees on the node of this name."
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: "GPUs"
      type: "integer"
      jsonPath: ".status.gpuCount"
    - name: "Mode"
      type: "string"
      jsonPath: ".status.mode"
    - name: "Illegal"
      type: "integer"
      jsonPath: ".status.illegalProcessCount"
    - name: "Coverage"
      type: "string"
      jsonPath: ".status.coverage"
    - name: "Health"
      type: "string"
      jsonPath: ".status.overallHealth"
    - name: "Blind spot"
      type: "string"
      jsonPath: ".status.blindSpots[0].message"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
