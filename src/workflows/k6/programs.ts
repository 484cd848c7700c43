// The programs of a k6 pod, by file name. They reach it in a ConfigMap: inside the template they would be in the
// Experiment, the Workflow and the Pod, and the API server would go through them at every status write of each.
import { capacityScript, searchScript } from './capacity-scripts.ts';
import { figuresScript, judgeScript, recordedScript } from './judge-scripts.ts';
import { loadScript, optionsScript, unansweredScript } from './load-scripts.ts';
import { runScript } from './run-script.ts';
import { hubScript, mergeScript, releaseScript, shareScript, startScript } from './runner-scripts.ts';
import { requestScript, scheduleScript, settingsScript, waitScript } from './scripts.ts';
import { meetScript, slicesScript, turnsScript } from './slice-scripts.ts';
import { thresholdsScript } from './thresholds.ts';
import { histogramScript, timelineProgram, timelineScript } from './timeline-scripts.ts';

export const k6Programs: Record<string, string> = {
  'run.sh': runScript,
  'settings.js': settingsScript,
  'thresholds.js': thresholdsScript,
  'schedule.js': scheduleScript,
  'search.js': searchScript,
  'wait.js': waitScript,
  'request.js': requestScript,
  'unanswered.js': unansweredScript,
  'options.js': optionsScript,
  'load.js': loadScript,
  'slices.js': slicesScript,
  'turns.js': turnsScript,
  'timeline.awk': timelineProgram,
  'histogram.js': histogramScript,
  'timeline.js': timelineScript,
  'merge.js': mergeScript,
  'recorded.js': recordedScript,
  'figures.js': figuresScript,
  'judge.js': judgeScript,
  'hub.js': hubScript,
  'start.js': startScript,
  'release.js': releaseScript,
  'share.js': shareScript,
  'meet.js': meetScript,
  'capacity.js': capacityScript,
};
