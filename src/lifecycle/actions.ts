// What any planner may ask for, and what the planner learns of each try.

/** The fields that tell one action from another of its type. */
export type AnyAction = {
  type: string;
  child?: { role: string; name: string };
  owned?: { metadata: { name: string } };
  target?: string;
  cause?: string;
  stage?: string;
};

/** The actions on the reconciled object itself. `expire` deletes the object at its TTL. */
export type OwnAction = { type: 'addFinalizer' | 'removeFinalizer' | 'expire' };

/** The last try at an action. The operator keeps these in memory only, so a restart just tries again. */
export type Attempt = { notBefore: number; count?: number; error?: string; terminal?: boolean };

export type Attempts = ReadonlyMap<string, Attempt>;

export type Plan<Status, Action> = { status: Status; actions: Action[]; wakeAt?: number };

export function actionKey({ type, child, owned, target, cause, stage }: AnyAction): string {
  if (child) return cause ? `${type} ${child.name} ${cause}` : `${type} ${child.role} ${child.name}`;
  const subject = owned?.metadata.name ?? target ?? stage;
  return subject === undefined ? type : `${type} ${subject}`;
}
