// Argo CD starts a sync's next wave, and its PostSync hooks, only once every earlier object is Healthy. Its own checks
// never say so of some objects that Helm and kubectl install without waiting. Each script below replaces one check.

const condition = `local function condition(wanted)
  for _, each in ipairs(obj.status and obj.status.conditions or {}) do
    if each.type == wanted and each.status == "True" then return each end
  end
end
`;

const isHook = `local annotations = obj.metadata.annotations or {}
local isHook = annotations["argocd.argoproj.io/hook"] ~= nil or annotations["helm.sh/hook"] ~= nil
`;

const healthy = 'return {status = "Healthy"}\n';

const job = `${condition}${isHook}
local failed = condition("Failed")
if failed then return {status = "Degraded", message = failed.message} end
if condition("Complete") then return {status = "Healthy"} end
if obj.spec.suspend and not isHook then return {status = "Healthy", message = "Job is suspended"} end
return {status = "Progressing"}
`;

// A hook is done when its pod has ended. Any other pod is up once it is Ready, whatever its restart policy.
const pod = `${condition}${isHook}
local status = obj.status or {}
if status.phase == "Succeeded" then return {status = "Healthy"} end
local restarts = obj.spec.restartPolicy == "Always"
local trouble
for _, containers in ipairs({status.initContainerStatuses or {}, status.containerStatuses or {}}) do
  for _, container in ipairs(containers) do
    local state = container.state or {}
    if status.phase == "Failed" and state.terminated and state.terminated.exitCode ~= 0 then
      trouble = trouble or "container " .. container.name .. " failed with exit code " .. state.terminated.exitCode
    elseif restarts and state.waiting and state.waiting.reason == "CrashLoopBackOff" then
      trouble = trouble or state.waiting.message or state.waiting.reason
    end
  end
end
if status.phase == "Failed" or trouble then return {status = "Degraded", message = status.message or trouble} end
if condition("Ready") and (restarts or not isHook) then return {status = "Healthy"} end
return {status = "Progressing", message = status.message}
`;

// Some classes bind a claim only once a pod mounts it. That pod, if there is one, is what the sync waits for.
const claim = `if obj.status and obj.status.phase == "Lost" then return {status = "Degraded", message = "its volume is lost"} end
${healthy}`;

/** What Petri puts in `argocd-cm` wherever Petri installs Argo CD: on the lab's hub and on a Kind hub. */
export const argoCdSettings: Readonly<Record<string, string>> = {
  // Lets a kustomization use `helmCharts`. The repo server has Helm on its PATH.
  'kustomize.buildOptions': '--enable-helm',
  // The official release excludes kinds that users write, such as Endpoints and EndpointSlice. An object that belongs
  // to no Application, as the control plane's own do, starts no refresh when it changes.
  'resource.exclusions': '',
  'resource.customizations.health.batch_CronJob': healthy,
  'resource.customizations.health.batch_Job': job,
  'resource.customizations.health.Pod': pod,
  'resource.customizations.health.PersistentVolumeClaim': claim,
  // An autoscaler has no metrics at first. `checkFeatures` waits for them after the sync.
  'resource.customizations.health.autoscaling_HorizontalPodAutoscaler': healthy,
};
