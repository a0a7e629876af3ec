// Written by `checkrein init`, which replaces any edit. It only passes events to checkrein.
import { spawn } from 'node:child_process'

/**
 * @typedef {object} Request
 * @property {'start' | 'prompt' | 'before' | 'after' | 'stop' | 'end'} event
 * @property {string} session
 * @property {string} cwd
 * @property {string} [tool]
 * @property {unknown} [input]
 * @property {string} [prompt]
 * @property {boolean} [final]
 * @typedef {{ refuse?: string, agent?: string, user?: string }} Reply
 */

const AT_START = '{start}'
const OTHERWISE = '{other}'
const AGENT = '{agent}'

/**
 * Whatever goes wrong, the agent goes on.
 * @param {string} project
 * @param {Request} request
 * @returns {Promise<Reply>}
 */
export function ask(project, request) {
  const [program, ...args] =
    process.platform === 'win32'
      ? ['cmd', '/c', 'checkrein', 'hook', '--agent', AGENT]
      : ['sh', '-c', request.event === 'start' ? AT_START : OTHERWISE]
  return new Promise((resolve) => {
    const child = spawn(program, args, { cwd: project, stdio: ['pipe', 'pipe', 'ignore'] })
    let output = ''
    child.stdout.setEncoding('utf8').on('data', (text) => (output += text))
    child.on('error', () => resolve({}))
    child.on('close', () => {
      try {
        resolve(JSON.parse(output))
      } catch {
        resolve({})
      }
    })
    child.stdin.on('error', () => {}).end(JSON.stringify(request) + '\n')
  })
}
