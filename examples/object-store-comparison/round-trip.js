import { check, fail, sleep } from 'k6';
import { hmac, randomBytes, sha256 } from 'k6/crypto';
import http from 'k6/http';
import { Trend } from 'k6/metrics';

export const options = { vus: 1, duration: '4s', thresholds: { checks: ['rate==1'] } };

const [writeTime, readTime] = [new Trend('write_time', true), new Trend('read_time', true)];
const content = randomBytes(65_536);
const digest = sha256(content, 'hex');

// A request with AWS's Signature Version 4.
function s3(method, path, body) {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const scope = [time.slice(0, 8), 'us-east-1', 's3', 'aws4_request'];
  const headers = {
    host: __ENV.BASE_URL.split('/')[2],
    'x-amz-content-sha256': 'UNSIGNED-PAYLOAD',
    'x-amz-date': time,
  };
  const names = Object.keys(headers).join(';');
  const lines = Object.entries(headers).map(([name, value]) => `${name}:${value}`);
  const request = [method, path, '', ...lines, '', names, 'UNSIGNED-PAYLOAD'].join('\n');
  const key = scope.reduce(
    (last, part) => new Uint8Array(hmac('sha256', last, part, 'binary')).buffer,
    'AWS4example-secret',
  );
  const signature = hmac(
    'sha256',
    key,
    ['AWS4-HMAC-SHA256', time, scope.join('/'), sha256(request, 'hex')].join('\n'),
    'hex',
  );
  const authorization = `AWS4-HMAC-SHA256 Credential=example/${scope.join('/')}, SignedHeaders=${names}, Signature=${signature}`;
  const params = { headers: { ...headers, authorization }, responseType: 'binary', tags: { name: method } };
  return http.request(method, __ENV.BASE_URL + path, body, params);
}

export function setup() {
  for (let tries = 0; s3('PUT', '/photos').status !== 200; sleep(0.5))
    if (++tries > 60) fail('no bucket could be made');
  // SeaweedFS holds back early writes until it has been up for 15 seconds.
  for (let number = 0; number < 20; number++) s3('PUT', `/photos/warmup-${number}`, content);
  const stranger = http.get(`${__ENV.BASE_URL}/photos/warmup-0`);
  if (stranger.status !== 403) fail(`a request with no key got ${stranger.status}, not 403`);
}

export default function () {
  const path = `/photos/object-${__ITER}`;
  const [written, read] = [s3('PUT', path, content), s3('GET', path)];
  check(read, { 'the object comes back whole': ({ body }) => sha256(body, 'hex') === digest });
  writeTime.add(written.timings.duration);
  readTime.add(read.timings.duration);
}
