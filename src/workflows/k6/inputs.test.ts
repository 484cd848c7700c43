import { expect, test } from 'vitest';
import { k6Template } from './k6.ts';
import { moveK6Inputs, storedValuePrefix } from './inputs.ts';

/** The value that Argo is given for a step's script, and the text that the pod reads. */
function moved(script: string): { given: string; read: string | undefined } {
  const parameter = { name: 'script', value: script };
  const main = { name: 'main', steps: [[{ name: 'a', template: 'load', arguments: { parameters: [parameter] } }]] };
  const globals = { parameters: [{ name: 'host', value: 'web' }] };
  const data = moveK6Inputs({ entrypoint: 'main', arguments: globals, templates: [main, k6Template({})] }, []);
  return { given: parameter.value, read: data?.[parameter.value.slice(storedValuePrefix.length)] };
}

test.each([
  ['long', '// $$ filler\n'.repeat(5000)],
  ['full of braces', 'const page = "{{item}} {{#each}} {{"'],
  ['not ASCII', '"é\r\n\u2028"'],
])("a script that is %s stays out of the pod's template, and is kept as written", (_, script) => {
  const { given, read } = moved(script);
  expect(read).toBe(script);
  expect(given.length).toBeLessThan(50);
});

test("the workflow's parameters are filled in, and a tag that only Argo knows is left to Argo", () => {
  expect(moved('"{{workflow.parameters.host}} {{name}}"').read).toBe('"web {{name}}"');
  expect(moved('"{{steps.login.outputs.result}}"').given).toBe('"{{steps.login.outputs.result}}"');
});
