# Argo CD does not read kstatus conditions by itself. Merge this key into its ConfigMap:
#   kubectl patch configmap argocd-cm -n argocd --patch-file config/argocd/argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.gpumon.dev_GpuMonitoring: |
    local waiting = {status = "Progressing", message = "Waiting for the operator."}
    if obj.status == nil or obj.status.observedGeneration ~= obj.metadata.generation then
      return waiting
    end
    local byType = {}
    for _, condition in ipairs(obj.status.conditions or {}) do
      byType[condition.type] = condition
    end
    local stalled, ready = byType.Stalled, byType.Ready
    if stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = stalled.message}
    end
    if ready == nil then
      return waiting
    end
    if ready.status ~= "True" then
      return {status = "Progressing", message = ready.message}
    end
    return {status = ready.reason == "Suspended" and "Suspended" or "Healthy", message = ready.message}
