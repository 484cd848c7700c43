// `petri run RESULT_DIR` for either kind of result, with the user asked for each value that the result masks.
import type { ComparisonManifest } from '../../api/comparison/comparison.ts';
import type { ExperimentManifest } from '../../api/experiment/experiment.ts';
import { unescapeMasks } from '../../api/masking/mask-manifest.ts';
import type { Revision } from '../../api/revision.ts';
import type { Snapshot } from '../../manifests/local/local-component.ts';
import { type Asker, askForSecrets } from '../secrets/ask-secrets.ts';
import { workflowSecretQuestions } from '../secrets/workflow-secrets.ts';
import type { Question } from '../session.ts';
import { comparisonFromResult } from './comparison.ts';
import { isResultDir, manifestFromResult } from './experiment.ts';
import { fillMasks, type ManifestMask } from './masked-manifest.ts';
import { withSavedSources } from './saved-sources.ts';

type Manifest = ExperimentManifest | ComparisonManifest;

export type RunAgain = {
  /** With a value in the place of each mask. */
  manifest: Manifest;
  /** In words, each thing that may differ from the recorded run. */
  unpinned: string[];
  /** The images that the recorded run used. */
  images: string[];
  revision?: Revision;
  /** The manifest to send, with the saved local folders snapshotted again. */
  prepare(snapshot: Snapshot): Promise<Manifest>;
};

/** A variable for each mask: from its name alone, unless another mask has that name too. */
function questionsFor(masks: Omit<ManifestMask, 'field'>[]): Question[] {
  const variableOf = (name: string): string =>
    `PETRI_SECRET_${name
      .replace(/([a-z0-9])([A-Z])/g, '$1_$2')
      .replace(/[^A-Za-z0-9]+/g, '_')
      .replace(/^_|_$/g, '')
      .toUpperCase()}`;
  const short = masks.map(({ name }) => variableOf(name));
  const taken = new Set<string>();
  return masks.map(({ name, owner, place }) => {
    const isUnique = short.indexOf(variableOf(name)) === short.lastIndexOf(variableOf(name));
    const wanted = variableOf(isUnique ? name : `${owner}.${name}`);
    let variable = wanted;
    for (let count = 2; taken.has(variable); count++) variable = `${wanted}_${count}`;
    taken.add(variable);
    return { variable, what: `${name}, at ${place}` };
  });
}

/** Throws an InputError, before anything is created, unless every masked value is given. */
export async function runAgain(session: Asker, dir: string): Promise<RunAgain> {
  const { manifest, unpinned, images, copies, revision } = await (isResultDir(dir)
    ? manifestFromResult(dir)
    : comparisonFromResult(dir));
  const masks: ManifestMask[] = [];
  fillMasks(manifest, (mask) => (masks.push(mask), ''));
  const inCopies = copies.flatMap((copy) =>
    [...new Map(copy.masks.toReversed().map((mask) => [mask.name, mask])).values()]
      .toReversed()
      .map(({ name, file, as }) => ({
        name,
        copy,
        owner: copy.component,
        place: `${file} of Component "${copy.component}"${as === 'binary-file' ? ', in base64' : ''}`,
      })),
  );
  const questions = questionsFor([...masks, ...inCopies]);
  // Without a terminal, one message names all that is missing.
  const others = questions.length > 0 && !session.prompt ? workflowSecretQuestions(manifest) : [];
  const answers = await askForSecrets(session, `${dir} has masked values, which a new run needs.`, [
    ...questions,
    ...others,
  ]);
  const values = questions.map(({ variable }) => answers.get(variable) ?? '');
  const filled = unescapeMasks(fillMasks(manifest, () => values.shift() ?? ''));
  return {
    manifest: filled,
    unpinned,
    images,
    revision,
    prepare: (snapshot) =>
      withSavedSources(
        filled,
        copies,
        snapshot,
        (copy, name) => values[inCopies.findIndex((each) => each.copy === copy && each.name === name)] ?? '',
      ),
  };
}
