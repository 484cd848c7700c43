// Fields that Argo's full CRDs declare as strings, and that people write as numbers or booleans.
import type { Path } from '../api/problems.ts';

const stringFields = new RegExp(
  [
    String.raw`\.parameters\.\d+\.(value|default|description|enum\.\d+|valueFrom\.default)`,
    String.raw`\.(command|args|flags)\.\d+`,
    String.raw`\.(env|headers|tolerations)\.\d+\.value`,
    String.raw`\.(labels|annotations|nodeSelector)\..+`,
    String.raw`\.resources\.(limits|requests)\..+`,
    String.raw`\.(suspend\.duration|backoff\.(duration|maxDuration|cap)|timeout|when|raw\.data|http\.body|gauge\.value|counter\.value|histogram\.value)`,
  ]
    .map((pattern) => `${pattern}$`)
    .join('|'),
);

const parameterValue = /\.parameters\.\d+\.(value|default)$/;

/**
 * Changes a template's spec in place. `written` gives a scalar as it stands in the file, so that `1.10` does not
 * become "1.1". A list or map given as a parameter's value becomes its JSON.
 */
export function turnIntoStrings(spec: unknown, written: (path: Path) => string | undefined = () => undefined): void {
  function visit(holder: unknown, path: Path, dotted: string): void {
    if (typeof holder !== 'object' || holder === null) return;
    for (const [key, value] of Object.entries(holder) as [string, unknown][]) {
      // The items of a loop and the settings of a plugin are the author's own data.
      if (key === 'withItems' || key === 'plugin') continue;
      const inner = [...path, Array.isArray(holder) ? Number(key) : key];
      const field = `${dotted}.${key}`;
      if (typeof value === 'number' || typeof value === 'boolean') {
        if (stringFields.test(field)) Reflect.set(holder, key, written(inner) ?? String(value));
      } else if (typeof value === 'object' && value !== null) {
        if (parameterValue.test(field)) Reflect.set(holder, key, JSON.stringify(value));
        else visit(value, inner, field);
      }
    }
  }
  visit(spec, [], '');
}
