// Which failures to pull an image no retry will mend, by what the kubelet says.

const pullFailure = /\b(ErrImagePull|ImagePullBackOff)\b/;
const unusableName = /\b(InvalidImageName|ErrImageNeverPull)\b/;
const absent = /not found|(manifest|name) unknown|no match for platform|The lab is offline|: 400 /i;
/** Docker Hub says this of a repository that does not exist, too. */
const denied = /denied|unauthorized|: 40[13] /i;

/** A pull secret or a role binding may be created just after the pod that needs it. */
export const deniedPullGraceMs = 20_000;

/** `text` has the waiting container's reason and message. `waitedMs` is how long its pod has tried. */
export function isHopelessPull(text: string, waitedMs: number): boolean {
  if (unusableName.test(text)) return true;
  return pullFailure.test(text) && (absent.test(text) || (denied.test(text) && waitedMs >= deniedPullGraceMs));
}
