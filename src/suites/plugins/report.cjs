// Writes each test's result for checkrein, under vitest, jest, mocha and `node --test`.
// Every Node process of a check loads this file, and all others are left as they are.
// `events.rs` reads the lines.
'use strict'

const { existsSync, fstatSync, openSync, readFileSync, realpathSync, writeSync } = require('node:fs')
const Module = require('node:module')
const path = require('node:path')

const MOST_CHARACTERS = 16000
const OPTION = /--require ("(?:[^"\\]|\\.)*\/\.\.\/node_modules\/report\.cjs") ?/
const START = process.cwd()
// Bound now, since a test may replace it.
const { stringify } = JSON

/** @typedef {{ group: string, name: string }} TestId */
/** @typedef {{ message?: string, name?: string, stack?: string, diff?: string }} Thrown */

/** @param {string} text */
function clip(text) {
  const half = MOST_CHARACTERS / 2
  const short = text.length <= MOST_CHARACTERS ? text : `${text.slice(0, half)} […] ${text.slice(-half)}`
  return Buffer.from(short).toString()
}

/** Tells checkrein which lines are the runner's, if they go straight to it. */
function markOutput() {
  if (![1, 2].every((it) => String(fstatSync(it, { bigint: true }).ino) === process.env.CHECKREIN_PIPE)) return
  process.stdout.write('[checkrein part runs]\n')
  process.once('exit', () => process.stdout.write('[checkrein part ran]\n'))
}

class Recorder {
  /** @param {string} folder @param {string} framework */
  constructor(folder, framework) {
    const only = JSON.parse(readFileSync(path.join(folder, 'only.json'), 'utf8'))
    /** @type {string[]} */
    this.files = only.map((/** @type {TestId} */ test) => path.resolve(START, test.group))
    this.output = openSync(path.join(folder, 'events', `${process.pid}-${process.hrtime.bigint()}`), 'a')
    this.send('begin', { framework, folder: START })
  }

  /** @param {string} event @param {object} fields */
  send(event, fields) {
    writeSync(this.output, `${stringify({ [event]: fields })}\n`)
  }

  /** @param {string} file */
  wants(file) {
    return this.files.length === 0 || this.files.includes(path.resolve(file))
  }

  /** @param {string} file @param {string[]} titles @returns {TestId} */
  id(file, titles) {
    return { group: path.relative(START, file).split(path.sep).join('/'), name: clip(titles.join(' > ')) }
  }

  /** @param {string} file @param {string[]} titles @param {string} state @param {string[]} texts */
  test(file, titles, state, texts = []) {
    const isFrame = (/** @type {string} */ line) => /^\s+at .*(:\d+|\))$/.test(line)
    const isCode = (/** @type {string} */ line) => /^\s*>?\s*\d*\s\|/.test(line)
    const lines = require('node:util').stripVTControlCharacters(texts.join('\n')).split('\n')
    const own = lines.filter((line) => isFrame(line) && line.includes(path.basename(file))).pop()
    const line = Number(own?.match(/:(\d+):\d+\)?$/)?.[1])
    const id = this.id(file, titles)
    this.send('test', {
      ...id,
      state,
      cause: clip(lines.filter((line) => !isFrame(line) && !isCode(line)).join('\n')),
      place: line ? [id.group, line] : null,
      output: clip(lines.filter((line) => !isFrame(line) || !/node_modules|node:|<anonymous>\)$/.test(line)).join('\n')),
    })
  }

  /** @param {boolean} hasBailed */
  end(hasBailed) {
    this.send('end', { stopped: hasBailed ? 'it stops at its first failures. Remove `bail` to keep it going' : null })
  }
}

/** @param {Thrown | undefined} error */
function described(error) {
  const head = error?.message === undefined ? String(error) : `${error.name ?? 'Error'}: ${error.message}`
  const frames = String(error?.stack ?? '').split('\n').filter((line) => /^\s+at /.test(line))
  return [head, ...(error?.diff ? [error.diff] : []), ...frames].join('\n')
}

/**
 * Has `change` stand in for a method.
 * @param {any} owner @param {string} name
 * @param {(self: any, original: Function, args: any[]) => any} change
 */
function wrap(owner, name, change) {
  const original = owner[name]
  owner[name] = function (/** @type {any[]} */ ...args) {
    return change(this, original, args)
  }
}

/** A reporter on the command line would replace the project's own. So we listen in on those.
 * @param {string} folder @param {string} program */
async function watchVitest(folder, program) {
  /** @type {Recorder | undefined} */
  let recorder
  /** @param {any} vitest */
  const begin = (vitest) => {
    if (recorder) return recorder
    const own = (recorder = new Recorder(folder, 'vitest'))
    process.once('exit', () => endVitest(own, vitest))
    return own
  }
  const { pathToFileURL } = require('node:url')
  for (const entry of ['node.js', 'reporters.js']) {
    const file = path.join(path.dirname(program), 'dist', entry)
    const exported = existsSync(file) ? await import(pathToFileURL(file).href) : {}
    for (const { prototype } of Object.values(exported).filter(Boolean)) {
      if (typeof prototype?.onInit === 'function') {
        wrap(prototype, 'onInit', (self, original, args) => (begin(args[0]), original.apply(self, args)))
      } else if (typeof prototype?.shard === 'function') {
        wrap(prototype, 'sort', (self, original, [files]) => {
          const isWanted = (/** @type {any} */ file) => begin(self.ctx).wants(file.moduleId ?? file[1])
          return original.call(self, files.filter(isWanted))
        })
      }
    }
    if (exported.DefaultReporter) return
  }
}

/** @param {Recorder} recorder @param {any} vitest */
function endVitest(recorder, vitest) {
  let failures = 0
  /** @param {string} file @param {any} task @param {string[]} titles */
  const visit = (file, task, titles) => {
    const errors = (task.result?.errors ?? []).map(described)
    const state = task.result?.state
    if (!task.tasks) {
      failures += Number(state === 'fail')
      const word = state === 'pass' ? 'passed' : state === 'fail' ? 'failed' : 'skipped'
      return recorder.test(file, titles, word, state === 'fail' ? errors : [])
    }
    if (errors.length > 0) recorder.test(file, titles, 'broken', errors)
    for (const child of task.tasks) visit(file, child, [...titles, child.name])
  }
  for (const file of vitest.state.getFiles()) visit(file.filepath, file, [])
  for (const error of vitest.state.getUnhandledErrors()) {
    recorder.test(error?.VITEST_TEST_PATH ?? START, ['unhandled error'], 'failed', [described(error)])
  }
  recorder.end(vitest.config.bail > 0 && failures >= vitest.config.bail)
}

/** @param {string} folder @param {() => void} hide */
function watchJest(folder, hide) {
  wrap(Module, '_load', (self, load, args) => {
    const exported = load.apply(self, args)
    if (args[0] !== '@jest/core' || !exported.runCLI) return exported
    /** @param {any} options @param {string[]} projects */
    const runCLI = async (options, projects) => {
      hide()
      if (options.listTests || options.showConfig || options.clearCache) return exported.runCLI(options, projects)
      markOutput()
      const recorder = new Recorder(folder, 'jest')
      const only = { _: recorder.files, runTestsByPath: true, findRelatedTests: false, changedSince: undefined }
      const outcome = await exported.runCLI(recorder.files.length > 0 ? { ...options, ...only } : options, projects)
      for (const { testFilePath, testResults, testExecError, failureMessage } of outcome.results.testResults) {
        if (testExecError) recorder.test(testFilePath, [], 'broken', [failureMessage ?? described(testExecError)])
        for (const { ancestorTitles, title, status, failureMessages } of testResults) {
          const state = status === 'passed' || status === 'failed' ? status : 'skipped'
          recorder.test(testFilePath, [...ancestorTitles, title], state, state === 'failed' ? failureMessages : [])
        }
      }
      recorder.end(false)
      return outcome
    }
    return { ...exported, runCLI }
  })
}

/** @param {string} folder @param {string} program @param {() => void} hide */
function watchMocha(folder, program, hide) {
  /** @type {Recorder | undefined} */
  let recorder
  wrap(require(program.replace(/(.*[\\/]mocha)[\\/].*/, '$1')).Runner.prototype, 'emit', (self, emit, args) => {
    const [event, test, error] = args
    if (event === 'start' && !recorder) {
      hide()
      markOutput()
      recorder = new Recorder(folder, 'mocha')
    } else if (event === 'pass' || event === 'pending' || event === 'fail') {
      const state = { pass: 'passed', pending: 'skipped', fail: test.type === 'hook' ? 'broken' : 'failed' }[String(event)]
      // A hook is named after the test that it ran for, which may be any.
      const titles = test.titlePath().map((/** @type {string} */ title) => title.replace(/^(".*" hook.*) (for|in) ".*"$/, '$1'))
      recorder?.test(test.file ?? test.parent?.file ?? START, titles, String(state), error ? [described(error)] : [])
    } else if (event === 'end') {
      recorder?.end(self.failures > 0 && Boolean(self.suite.bail()))
    }
    return emit.apply(self, args)
  })
}

/** Node's runner starts one process for each file, and this is one of them.
 * @param {string} folder @param {string} file */
function watchNode(folder, file) {
  const recorder = new Recorder(folder, 'node')
  if (!recorder.wants(file)) {
    recorder.end(false)
    process.exit(0)
  }
  /** @type {string[]} */
  const titles = []
  let [results, failures, crash] = [0, 0, '']
  /** @param {any} data */
  const finish = ({ name, nesting, skip, todo, details }) => {
    const error = details?.error
    const isOwn = error ? error.failureType !== 'subtestsFailed' : details?.type !== 'suite' || skip
    if (!isOwn) return
    const state = skip || todo ? 'skipped' : error ? 'failed' : 'passed'
    const texts = state === 'failed' ? [described(error.cause ?? error)] : []
    results += 1
    failures += texts.length
    recorder.test(file, [...titles.slice(0, nesting), name], state, texts)
  }
  // The runner's events pass through a stream that it keeps to itself.
  const { prototype } = require('node:stream').Readable
  wrap(prototype, 'emit', (self, emit, args) => {
    if (String(args[0]).startsWith('test:')) {
      Reflect.deleteProperty(prototype, 'emit')
      self.on('test:start', (/** @type {any} */ data) => (titles[data.nesting] = data.name))
      self.on('test:pass', finish).on('test:fail', finish)
      self.on('test:diagnostic', (/** @type {any} */ { message }) => {
        if (/^(Error|Warning): .*asynchronous activity/.test(message)) crash ||= message
      })
    }
    return emit.apply(self, args)
  })
  process.on('uncaughtExceptionMonitor', (error) => (crash ||= described(error)))
  // Node ends some of its tests in a listener of its own, which must come first.
  wrap(process, 'emit', (self, emit, args) => {
    const result = emit.apply(self, args)
    if (args[0] === 'exit') {
      const code = process.exitCode ?? args[1]
      if (code && failures === 0) recorder.test(file, [], 'broken', [crash || `It ended with status ${code}.`])
      else if (results === 0) recorder.test(file, [], 'passed')
      recorder.end(false)
    }
    return result
  })
}

function watch() {
  const options = process.env.NODE_OPTIONS ?? ''
  const quoted = options.match(OPTION)?.[1]
  const folder = quoted ? JSON.parse(quoted).split('/../../')[0] : ''
  if (!existsSync(folder)) return
  if (process.execArgv.includes('--test') && !process.env.NODE_TEST_CONTEXT) return markOutput()
  if (!process.argv[1] || !existsSync(process.argv[1])) return
  // Neither the tests nor a runner that they start may find this file.
  const hide = () => {
    process.env.NODE_OPTIONS = options.replace(OPTION, '').trim()
    if (!process.env.NODE_OPTIONS) delete process.env.NODE_OPTIONS
  }
  const program = realpathSync(process.argv[1])
  if (process.env.NODE_TEST_CONTEXT) {
    hide()
    watchNode(folder, program)
  } else if (path.basename(program) === 'vitest.mjs') {
    hide()
    markOutput()
    watchVitest(folder, program).catch(() => {})
  } else if (/[\\/]mocha[\\/](bin[\\/]_?mocha|lib[\\/]cli[\\/]cli)[^\\/]*$/.test(program)) {
    watchMocha(folder, program, hide)
  } else if (/[\\/](jest|jest-cli|react-scripts|craco)[\\/](bin|scripts|dist)[\\/]/.test(program)) {
    watchJest(folder, hide)
  }
}

/** Leaves the worktrees that lie inside this checkout out of every listing of a folder. */
function hideWorktrees() {
  /** @type {string[]} */
  const hidden = JSON.parse(process.env.CHECKREIN_HIDDEN ?? '[]')
  if (hidden.length === 0) return
  const fs = require('node:fs')
  /** @param {unknown} folder @param {any[]} entries */
  const shown = (folder, entries) =>
    entries?.filter((entry) => {
      const file = path.resolve(entry.parentPath ?? String(folder), String(entry.name ?? entry)) + path.sep
      return !hidden.some((root) => file.startsWith(root + path.sep))
    })
  wrap(fs, 'readdirSync', (self, list, args) => shown(args[0], list.apply(self, args)))
  wrap(fs.promises, 'readdir', async (self, list, args) => shown(args[0], await list.apply(self, args)))
  wrap(fs, 'readdir', (self, list, args) => {
    const done = args.pop()
    return list.call(self, ...args, (/** @type {unknown} */ error, /** @type {any[]} */ entries) => done(error, shown(args[0], entries)))
  })
  Module.syncBuiltinESMExports()
}

try {
  hideWorktrees()
  watch()
} catch {
  // Without a report, checkrein reads the output.
}
