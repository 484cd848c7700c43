// What the API server checks, and adds, in every object's metadata.
import { objectName } from '../api/fields.ts';
import { annotations as ownAnnotations } from '../api/names.ts';
import type { Problem } from '../api/problems.ts';
import { isRecord } from './yaml/yaml.ts';

const storedFields = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'finalizers',
  'ownerReferences',
  'selfLink',
];

const word = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

/** Turns the output of `kubectl get -o yaml` back into what was applied. */
export function removeStoredFields(object: Record<string, unknown>): void {
  const { metadata } = object;
  delete object.status;
  if (!isRecord(metadata)) return;
  if (isRecord(metadata.annotations)) {
    // These steered the run that was exported, and would pause or end a new one.
    const steering = metadata.uid ? [ownAnnotations.pauseAfter, ownAnnotations.end] : [];
    for (const name of ['kubectl.kubernetes.io/last-applied-configuration', ...steering])
      Reflect.deleteProperty(metadata.annotations, name);
    if (!Object.keys(metadata.annotations).length) delete metadata.annotations;
  }
  if (metadata.name) delete metadata.generateName;
  for (const field of storedFields) Reflect.deleteProperty(metadata, field);
}

type Metadata = {
  name?: string;
  generateName?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
};

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  return word.test(key.slice(slash + 1)) && (slash < 0 || objectName.safeParse(key.slice(0, slash)).success);
}

export function metadataProblems(metadata: Metadata, mayGenerate: boolean): Problem[] {
  const problems: Problem[] = [];
  const rule = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';
  if (metadata.name === undefined && !(mayGenerate && metadata.generateName))
    problems.push({ path: ['metadata'], message: `metadata needs a name${mayGenerate ? ' or a generateName' : ''}` });
  for (const field of ['labels', 'annotations'] as const)
    for (const [key, value] of Object.entries(metadata[field] ?? {})) {
      const path = ['metadata', field, key];
      if (!isKey(field === 'labels' ? key : key.toLowerCase()))
        problems.push({ path, message: `the key "${key}" must be ${rule}, after an optional "domain/"` });
      else if (field === 'labels' && value && !word.test(value))
        problems.push({ path, message: `the label "${key}" must be ${rule}` });
    }
  return problems;
}
