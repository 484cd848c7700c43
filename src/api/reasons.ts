// Every reason that the operator gives. The CRDs keep plain strings, so that an older command reads a newer hub.

/** The reasons of each condition type. */
export type ConditionReasons = {
  Admitted: 'Admitted' | 'Queued' | 'Unchecked' | 'CheckTimedOut' | RefusalReason;
  Provisioned: 'Provisioning' | 'Provisioned' | 'ProvisioningFailed' | 'ProvisioningTimedOut' | 'ClusterLost';
  Deployed:
    | 'Deploying'
    | 'Healthy'
    | 'DeploymentFailed'
    | 'DeploymentTimedOut'
    | 'HubRefused'
    | 'SourceUnreachable'
    | 'ClusterUnsupported';
  WorkflowSucceeded:
    | 'Submitting'
    | 'Running'
    | 'Succeeded'
    | 'Stopped'
    | 'WorkflowFailed'
    | 'WorkflowStopped'
    | 'WorkflowDeleted'
    | 'WorkflowTimedOut'
    | 'FaultRefused'
    | 'HubRefused';
  ResultsCollected: 'Stored' | 'NoStore' | 'ResultsMissing' | 'ReceiptMissing';
  Expiring: 'Expiring' | 'OutOfTime' | 'Extended' | 'Ended';
  CleanedUp:
    | 'InUse'
    | 'Held'
    | 'Paused'
    | 'Stopping'
    | 'Collecting'
    | 'Removing'
    | 'AwaitingNamespace'
    | 'Removed'
    | 'Leftovers';
  /** A Schedule's only condition. */
  Ready: 'Scheduled' | 'Suspended' | 'Invalid' | 'Exhausted';
};

export type ConditionType = keyof ConditionReasons;

/** Why a manifest is refused before anything is created. */
export type RefusalReason = 'Invalid' | 'Denied' | 'ProviderMissing' | 'StoreRefused';

/** Why a run was ended before it had finished. */
export type InterruptionReason = 'Expired' | 'Deleted' | 'Interrupted' | 'BudgetSpent';

/** The verdict on an Experiment whose workflow succeeded. `Collecting` stands until the results are in. */
export type JudgementReason =
  'Collecting' | 'Succeeded' | 'CriterionFailed' | 'ContainerCrashed' | 'DataMissing' | 'ResultsMissing';

/** Why a Comparison ended, where the cause lies in its trials. */
export type TrialsReason =
  | 'Succeeded'
  | 'TrialsFailed'
  | 'VariantFailed'
  | 'StoppedEarly'
  | 'TrialRefused'
  | 'TrialLeftovers'
  | 'TrialsNotIsolated'
  | 'ImageChanged'
  | 'SourceMoved';

/** What `status.reason` can be. */
export type VerdictReason =
  | ConditionReasons['Admitted' | 'Provisioned' | 'Deployed' | 'WorkflowSucceeded']
  | InterruptionReason
  | JudgementReason
  | TrialsReason
  // Only in a result that was saved while its run was under way.
  | 'Unfinished';
