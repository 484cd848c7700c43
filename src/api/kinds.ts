import { comparisonStatus } from './comparison/status.ts';
import { comparisonSpec } from './comparison/comparison.ts';
import { componentSpec } from './component.ts';
import type { KindDefinition } from './crd.ts';
import { experimentSpec } from './experiment/experiment.ts';
import { scheduleSpec, scheduleStatus } from './schedule.ts';
import { experimentStatus } from './experiment/status.ts';

/** Every kind that Petri serves. `npm run generate` writes their CRDs to deploy/crds. */
export const kinds: KindDefinition[] = [
  {
    kind: 'Experiment',
    shortNames: ['exp'],
    scope: 'Namespaced',
    description: 'One run: clusters, the components on them, a workflow, and the removal of it all.',
    spec: experimentSpec,
    status: experimentStatus,
    columns: [
      { name: 'Phase', jsonPath: '.status.phase' },
      { name: 'Verdict', jsonPath: '.status.verdict' },
      { name: 'Cleanup', jsonPath: '.status.conditions[?(@.type=="CleanedUp")].reason' },
      { name: 'Expires', jsonPath: '.status.expiresAt', wide: true },
      { name: 'Message', jsonPath: '.status.message', wide: true },
    ],
  },
  {
    kind: 'Comparison',
    shortNames: ['cmp'],
    scope: 'Namespaced',
    description: 'Variants of one experiment, each run many times, and a verdict on their difference.',
    spec: comparisonSpec,
    status: comparisonStatus,
    columns: [
      { name: 'Phase', jsonPath: '.status.phase' },
      { name: 'Trials', jsonPath: '.status.progress.summary' },
      { name: 'Verdict', jsonPath: '.status.verdict' },
      { name: 'Cleanup', jsonPath: '.status.conditions[?(@.type=="CleanedUp")].reason' },
      { name: 'Expires', jsonPath: '.status.expiresAt', wide: true },
      { name: 'Message', jsonPath: '.status.message', wide: true },
    ],
  },
  {
    kind: 'Schedule',
    shortNames: [],
    scope: 'Namespaced',
    description: 'An experiment that is run again at the times of a cron pattern.',
    spec: scheduleSpec,
    status: scheduleStatus,
    columns: [
      { name: 'Cron', jsonPath: '.spec.cron' },
      { name: 'Zone', jsonPath: '.spec.timeZone' },
      { name: 'Last', jsonPath: '.status.lastRunAt', type: 'date' },
      { name: 'Verdict', jsonPath: '.status.history[0].verdict' },
      { name: 'Next', jsonPath: '.status.nextRunAt' },
      { name: 'Message', jsonPath: '.status.message', wide: true },
    ],
  },
  {
    kind: 'Component',
    shortNames: ['comp'],
    scope: 'Cluster',
    description: 'Something that experiments deploy: its sources and parameters.',
    spec: componentSpec,
    columns: [
      { name: 'Type', jsonPath: '.spec.type' },
      { name: 'Description', jsonPath: '.spec.description' },
    ],
  },
];
