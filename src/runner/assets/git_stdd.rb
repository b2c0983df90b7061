# frozen_string_literal: true

# Every Ruby of a run loads this first. It records what each test did, and leaves the judging to git-stdd.
# It loads no gem, since Bundler would then refuse the project's own version of that.
module GitStdd
  SCRATCH = __dir__
  LOCK = Thread::Mutex.new

  class << self
    # Whether a test has failed where one failure is all that is wanted.
    attr_reader :stopped

    # Each line of the plan is a word and its values, with tabs between them.
    def read_plan
      rows = File.read("#{SCRATCH}/ruby-plan", encoding: 'UTF-8').split("\n").map { |line| line.split("\t") }
      @plan = rows.group_by(&:shift)
      @selection = rows_of('select').to_h { |file, *lines| [file, lines.map(&:to_i).each_slice(2).to_a] }
    end

    def rows_of(word)
      @plan.fetch(word, [])
    end

    def plan(word)
      rows_of(word).flatten
    end

    # A selected file has the first and last lines of the tests to leave out.
    def wanted?(file, line)
      return false if stopped
      return true if plan('narrowed').empty?

      @selection[file]&.none? { |first, last| line.between?(first, last) }
    end

    def record(facts, file = 'tests.jsonl')
      File.binwrite("#{SCRATCH}/#{file}", "#{json(facts)}\n", mode: 'a')
    end

    def started(key, test)
      LOCK.synchronize do
        @running ||= {}
        Reach.flush(@has_tested ? 'shared' : 'load')
        @overlap = !@running.empty?
        @has_tested = true
        @raised = []
        @running[key] = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        record(test.merge(status: 'started', key: "#{Process.pid} #{key}"))
      end
    end

    def ended(key, test, status, error = nil)
      LOCK.synchronize do
        seconds = Process.clock_gettime(Process::CLOCK_MONOTONIC) - @running.delete(key).to_f
        Reach.flush('shared') if @overlap
        @stopped = true if status == 'failed' && plan('stops_early').any?
        facts = { status: status, key: "#{Process.pid} #{key}", seconds: seconds, places: Reach.take }
        record(test.merge(facts, status == 'failed' ? { error: describe(error) } : {}))
      end
    end

    # Runs all of a runner's tests, and notes that it came to their end.
    def session
      Worker.serve
      record(status: 'began')
      yield.tap { record(status: 'finished') }
    end

    # Loads a file of tests. One that cannot be loaded hides nothing in another.
    def load_tests(path)
      file = [path, "#{path}.rb"].map { |name| File.expand_path(name) }.find { |name| plan('tests').include?(name) }
      return yield unless file

      Worker.serve
      begin
        plan('skips_other_files').empty? || @selection.key?(file) ? yield : false
      rescue ScriptError, StandardError => e
        broken(file, e)
      end
    end

    def broken(file, error)
      warn error.full_message(highlight: false)
      record(status: 'broken', file: file, error: describe(error)) if wanted?(file, 0)
      (@broken ||= []) << file
    end

    def broken?(file)
      @broken&.include?(file)
    end

    # Keeps the last errors that a check such as `raise_error` may catch, and only quote.
    def raised(error)
      @raised = [error, *@raised].first(10) if [NameError, ArgumentError, LoadError].any? { |kind| error.is_a?(kind) }
    end

    def exiting(error)
      main = File.expand_path($PROGRAM_NAME)
      broken(main, error) if error && !error.is_a?(SystemExit) && !@has_tested && plan('tests').include?(main)
      Reach.flush('shared')
      record_provenance if @has_tested
    end

    private

    def describe(error, may_have_caught: true)
      frames = Array(error.backtrace).filter_map { |line| line.match(/\A(.+?):(\d+)(?::in [`'](.*)')?/) }
      caught = [error.cause, *@raised].compact.find do |other|
        may_have_caught && !other.equal?(error) && error.message.b.include?(other.message.b[/.{0,30}/])
      end
      {
        types: error.class.ancestors.grep(Class).filter_map(&:name), message: error.message, receiver: receiver(error),
        frames: frames.first(200).map { |frame| [frame[1], frame[2].to_i, frame[3].to_s] },
        caught: caught && describe(caught, may_have_caught: false)
      }
    end

    def receiver(error)
      Kernel.instance_method(:class).bind(error.receiver).call.name if error.is_a?(NoMethodError)
    rescue ArgumentError
      nil
    end

    def record_provenance
      root = plan('root').first
      own, others = $LOADED_FEATURES.grep(/\.rb\z/).partition { |file| file.start_with?("#{root}/") }
      foreign = others.grep_v(%r{/(gems|vendor)/}).select { |file| file.start_with?(*plan('checkout')) }
      copies = own.grep(%r{/lib/}).empty? ? others.select { |file| file.end_with?(*plan('library')) } : []
      record({ foreign: foreign.reject { |file| file.start_with?(SCRATCH) }, stale: copies }, 'provenance.jsonl')
    end

    def json(value)
      case value
      when Hash then "{#{value.map { |key, member| "#{json(key)}:#{json(member)}" }.join(',')}}"
      when Array then "[#{value.map { |member| json(member) }.join(',')}]"
      when Numeric then value.to_s
      when nil then 'null'
      else "\"#{value.to_s.dup.force_encoding('UTF-8').scrub.gsub(/["\\\x00-\x1f]/) { |c| format('\u%04x', c.ord) }}\""
      end
    end
  end

  # The lines of the watched files that have run since it was last asked.
  module Reach
    # Ruby counts lines for one user only, so the project's own gets a share of ours.
    module SharedCoverage
      def start(*, **)
        nil
      end

      def result(*, **)
        peek_result
      end
    end

    class << self
      def start
        @files = GitStdd.plan('watch')
        @counts = {}
        return if @files.empty?

        early = @files.each_index.select { |number| $LOADED_FEATURES.include?(@files[number]) }
        GitStdd.record(status: 'unseen', places: early.map { |number| [number, 0] })
        require 'coverage'
        Coverage.start
        Coverage.singleton_class.prepend(SharedCoverage)
      end

      def take
        all = @files.empty? ? {} : Coverage.peek_result
        @files.each_with_index.flat_map { |file, number| all[file] ? changes(all[file], number) : [] }
      end

      def flush(visitor)
        places = take
        GitStdd.record(status: visitor, places: places) unless places.empty?
      end

      private

      def changes(counts, number)
        places = ->(&wanted) { counts.each_index.select(&wanted).map { |line| [number, line + 1] } }
        earlier = @counts[number]
        GitStdd.record(status: 'counted', places: places.call { |line| counts[line] }) unless earlier
        @counts[number] = counts
        places.call { |line| counts[line]&.positive? && counts[line] != earlier&.at(line) }
      end
    end
  end

  # Waits just before the first test or mutated file is loaded, and lets a fork go on from there for each attempt.
  module Worker
    # Ruby asks for a file's bytecode before it reads the source.
    module BeforeLoading
      def load_iseq(path)
        Worker.serve if GitStdd.plan('mutated').include?(path)
        super if defined?(super)
      end
    end

    class << self
      # It returns only in a fork, or where this process is not the one to serve.
      def serve
        return if GitStdd.plan('mutated').empty? || !first?

        requests, replies = %w[requests replies].map { |name| File.open("#{SCRATCH}/#{name}", 'r+') }
        replies.syswrite("ready\n")
        until (line = requests.gets) == "quit\n"
          next unless line == "try\n"

          GitStdd.read_plan
          next replies.syswrite("loaded\n") unless (GitStdd.plan('mutant') & $LOADED_FEATURES).empty?

          child = fork or return Process.setpgid(0, 0)
          replies.syswrite("ended #{wait_for(child, requests)}\n")
        end
        exit!(0)
      end

      private

      def first?
        Dir.mkdir("#{SCRATCH}/served")
      rescue Errno::EEXIST
        false
      end

      # Any line from git-stdd asks to stop. What the fork has started ends with it.
      def wait_for(child, requests)
        waiter = Process.detach(child)
        nil until waiter.join(0.01) || (IO.select([requests], nil, nil, 0) && requests.gets)
        begin
          Process.kill('KILL', -child)
        rescue Errno::ESRCH, Errno::EPERM
          nil
        end
        waiter.value.exitstatus || 1
      end
    end
  end
end

GitStdd.read_plan
GitStdd::Reach.start
RubyVM::InstructionSequence.singleton_class.prepend(GitStdd::Worker::BeforeLoading) if defined?(RubyVM)
at_exit { GitStdd.exiting($!) }
require_relative 'git_stdd_runners'
