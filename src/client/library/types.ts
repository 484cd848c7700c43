// The library's public types. They import nothing from outside the package, so a program needs no other typings.
/// <reference lib="esnext.disposable" preserve="true" />
import type { FileProblem } from '../../system/errors.ts';
import type { ComparisonResult, RunResult } from './formats.ts';

/** Environment variables. The process's own are the default. */
export type Variables = Readonly<Record<string, string | undefined>>;

/** With `against`, the options of `compare` say how the two sides are judged. */
export type LoadOptions = CompareOptions & {
  /** A Git revision. It makes an Experiment into a Comparison of the working tree with that revision. */
  against?: string;
  /** With `against`, such as `5m`. */
  timeLimit?: string;
  /** Overrides the type of every cluster to be created. */
  cluster?: 'local' | 'kind' | 'vcluster' | 'gke' | 'talos' | `template:${string}`;
  /** The namespace, unless the manifest names one. */
  namespace?: string;
  /** For a Comparison, the counted trials of each variant. */
  trials?: number;
  env?: Variables;
};

/** An Experiment, a Comparison or a Schedule, with all that it uses from the files beside it. It can run many times. */
export type Project = {
  readonly kind: 'Experiment' | 'Comparison' | 'Schedule';
  readonly name: string;
  readonly warnings: readonly FileProblem[];
};

export type ConnectOptions = {
  /** A shared hub's context. With neither this nor `kubeconfig`, runs use the local hub. */
  context?: string;
  kubeconfig?: string;
  /** Gives the local lab no route out. */
  offline?: boolean;
  env?: Variables;
  /** Told of warnings and other remarks that change no outcome. */
  onNotice?: (message: string) => void;
};

export type RunProgress = { stage: string; detail: string };

export type RunOptions = {
  /** The result folder. By default `results/NAME-TIME-HASH`. */
  results?: string;
  /** For a Comparison, rules such as `p95 > +5%`. */
  failIf?: string[];
  /** Ends the run. The promise still waits for the cleanup, and rejects only if nothing had been created. */
  signal?: AbortSignal;
  /** Called whenever the stage or its detail changes. */
  onProgress?: (event: RunProgress) => void;
};

export type ReceiptEntry = { kind: string; name: string; namespace?: string; target?: string; reason?: string };

/** How a run ended. */
export type Outcome = {
  kind: Project['kind'];
  name: string;
  namespace: string;
  uid?: string;
  phase: string;
  /** Null where nothing was judged: a deployment, a run with no workflow, or a Schedule. */
  verdict: 'passed' | 'failed' | 'inconclusive' | 'error' | null;
  reason?: string;
  message?: string;
  expiresAt?: string;
  /** An Experiment's figures, by name. */
  metrics: Record<string, number>;
  criteria?: RunResult['criteria'];
  /** A Comparison's answer for each metric and variant. */
  comparisons: Analysis['comparisons'];
  analysis?: Analysis;
  gate?: ComparisonResult['gate'];
  /** The receipt. `held` is true while the run is kept up. */
  cleanup: { held: boolean; removed: ReceiptEntry[]; pending: ReceiptEntry[]; leftovers: ReceiptEntry[] };
  failureLogs?: { name: string; path: string; tail: string }[];
  /** The result folder, and the page in it. */
  results?: string;
  report?: string;
  /** Why the folder lacks some of the results. */
  resultsProblem?: string;
};

export type Plan = {
  objects: {
    apiVersion: string;
    kind: string;
    metadata: { name?: string; namespace?: string };
    [field: string]: unknown;
  }[];
  /** The amounts are absent where the hub's configuration has no price. */
  cost: { currency: string; hourly?: number; untilTtl?: number };
  warnings: string[];
};

/** By default the first target, the namespace of its Components, and the Service's only port. */
export type ServiceOptions = { target?: string; namespace?: string; port?: number | string };

/** An Experiment that is deployed, and whose workflow has not been started. */
export type Deployment = {
  readonly name: string;
  readonly namespace: string;
  /** The text of a kubeconfig for a target, by default the first. */
  kubeconfig(target?: string): Promise<string>;
  /** An `http://` address on this machine that leads to the Service, until the deployment is closed. */
  url(service: string, options?: ServiceOptions): Promise<string>;
  /** Runs the workflow, and leaves the deployment up. */
  test(options?: Omit<RunOptions, 'failIf'>): Promise<Outcome>;
  /** Leaves the deployment up when it is closed, until its TTL or `petri teardown`. */
  keep(): void;
  /** Tears the deployment down. Rejects with a LeftoverError if anything is left behind. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
};

export type Petri = {
  /** Follows every reference of the project, on the hub too. */
  validate(project: Project): Promise<{ valid: boolean; problems: FileProblem[] }>;
  plan(project: Project): Promise<Plan>;
  /** A run that fails resolves too, with its verdict. A Schedule is put on the hub, and stays there. */
  run(project: Project, options?: RunOptions): Promise<Outcome>;
  /** Rejects, with the Outcome as the error's `cause`, unless every Component gets ready. */
  deploy(project: Project, options?: Omit<RunOptions, 'failIf'>): Promise<Deployment>;
  /** Ends the runs under way and closes the deployments. Rejects with a LeftoverError if anything is left behind. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
};

export type Analysis = Pick<
  ComparisonResult,
  'method' | 'baseline' | 'variants' | 'metrics' | 'summaries' | 'comparisons' | 'cpuPerRequest'
>;

/** As the flags of `petri compare`. */
export type CompareOptions = {
  failIf?: string[];
  metric?: string[];
  /** Such as `2%`. */
  margin?: string;
  higherIsBetter?: string[];
  lowerIsBetter?: string[];
  method?: 'independent' | 'paired' | 'interleaved';
};

export type Compared = {
  analysis: Analysis;
  /** Present where `failIf` has rules. */
  gate?: ComparisonResult['gate'];
  /** `failed` for a regression that breaks a rule, and `inconclusive` where the data cannot tell or is incomplete. */
  verdict: 'passed' | 'failed' | 'inconclusive';
  notes: string[];
};
