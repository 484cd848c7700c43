// The GitHub Action's step that keeps one comment on the pull request up to date.
import { readFile } from 'node:fs/promises';
import { shortHash } from '../../src/api/names.ts';

type User = { login: string; type: string };
type Comment = { id: number; body?: string; user: User | null };

const { env } = process;
const repository = `${env.GITHUB_API_URL}/repos/${env.GITHUB_REPOSITORY}`;
const marker = `<!-- petri ${shortHash(env.COMMENT_KEY ?? '')} -->`;
const pageSize = 100;

async function call<T>(method: string, url: string, body?: object): Promise<T> {
  const response = await fetch(url, {
    method,
    headers: { authorization: `Bearer ${env.GITHUB_TOKEN}`, accept: 'application/vnd.github+json' },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
  if (!response.ok) throw new Error(`GitHub answered ${response.status}`);
  return (await response.json()) as T;
}

/** Anyone can write the marker into a comment, so its author counts too. A job's own token is a bot's, with no user. */
async function ownComment(): Promise<Comment | undefined> {
  const self = await call<User>('GET', `${env.GITHUB_API_URL}/user`).catch(() => undefined);
  const isOwn = ({ body, user }: Comment): boolean =>
    Boolean(body?.startsWith(marker)) && (self ? user?.login === self.login : user?.type === 'Bot');
  for (let page = 1; ; page++) {
    const query = `per_page=${pageSize}&page=${page}`;
    const comments = await call<Comment[]>('GET', `${repository}/issues/${env.PULL_REQUEST}/comments?${query}`);
    const own = comments.find(isOwn);
    if (own || comments.length < pageSize) return own;
  }
}

const run = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
const body = `${marker}\n${await readFile(env.COMMENT_FILE ?? '', 'utf8')}\n[The job, with its results](${run})\n`;
try {
  const own = await ownComment();
  if (own) await call('PATCH', `${repository}/issues/comments/${own.id}`, { body });
  else await call('POST', `${repository}/issues/${env.PULL_REQUEST}/comments`, { body });
} catch (error) {
  // A pull request from a fork gets a token that cannot write. The verdict stands all the same.
  const advice = 'The job needs "pull-requests: write". The result is in its summary.';
  console.log(`::warning::No comment was written: ${(error as Error).message}. ${advice}`);
}
