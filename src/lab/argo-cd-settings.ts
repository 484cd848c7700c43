/** What Petri puts in `argocd-cm` wherever Petri installs Argo CD: on the lab's hub and on a Kind hub. */
export const argoCdSettings: Readonly<Record<string, string>> = {
  // Lets a kustomization use `helmCharts`. The repo server has Helm on its PATH.
  'kustomize.buildOptions': '--enable-helm',
  // The official release excludes kinds that users write, such as Endpoints and EndpointSlice. An object that belongs
  // to no Application, as the control plane's own do, starts no refresh when it changes.
  'resource.exclusions': '',
};
