export { connect } from './client/library/connect.ts';
export { load } from './client/library/load.ts';
export { compare, readResult } from './client/library/results.ts';
export { InputError, LeftoverError } from './system/errors.ts';
export type { FileProblem } from './system/errors.ts';
export type * from './client/library/formats.ts';
export type * from './client/library/types.ts';
