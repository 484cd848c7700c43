// Where the kinds that several folders read are served. `shape` is for the compiler alone, as in kube/objects.ts.
import type { ComponentSpec } from './component.ts';
import type { Experiment } from './experiment/experiment.ts';
import { apiVersion } from './names.ts';

export type Served<T> = { apiVersion: string; kind: string; plural: string; readonly shape?: T };

export type StoredComponent = { apiVersion: string; kind: string; metadata: { name: string }; spec: ComponentSpec };

export const experiments: Served<Experiment> = { apiVersion, kind: 'Experiment', plural: 'experiments' };
export const components: Served<StoredComponent> = { apiVersion, kind: 'Component', plural: 'components' };
