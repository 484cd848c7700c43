export type Environment = Readonly<Record<string, string | undefined>>;

/** For an entry point, whose caller has not given an environment. */
export function processEnvironment(): Environment {
  return process.env;
}
