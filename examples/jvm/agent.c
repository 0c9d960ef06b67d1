// A sampling profiler for HotSpot, on its AsyncGetCallTrace(). See docs/guide/jvm.md.
//
//     java -agentpath:build/examples/jvm/agent.so[=HZ] ...
//
// It names the JVM's generated code in /tmp/perf-PID.map, and ends with a count of its samples.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <jvmti.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH_MAX = 512, DEFAULT_HZ = 100, FAILED_PCS_MAX = 1 << 16 };
// The counts that AsyncGetCallTrace() gives if it cannot walk a thread in Java code.
enum { UNKNOWN_JAVA = -5, NOT_WALKABLE_JAVA = -6 };

// The JDK has no header for these.
struct call_frame {
	jint bytecode_index;
	jmethodID method;
};

struct call_trace {
	JNIEnv *env;
	jint frame_count;
	struct call_frame *frames;
};

static void (*async_get_call_trace)(struct call_trace *trace, jint depth, void *context);
// Any other model of thread-local storage may allocate inside the handler.
static __thread JNIEnv *thread_env __attribute__((tls_model("initial-exec")));
static long hz;
static int map_fd;
static atomic_uint sample_count, failed_count;
static uintptr_t failed_pcs[FAILED_PCS_MAX];

static uintptr_t pc_of(const ucontext_t *context)
{
#ifdef __aarch64__
	return context->uc_mcontext.pc;
#else
	return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#endif
}

static void on_sample(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	if (!thread_env || !context)
		return;
	int saved_errno = errno;
	struct call_frame frames[DEPTH_MAX];
	struct call_trace trace = {thread_env, 0, frames};
	async_get_call_trace(&trace, DEPTH_MAX, context);
	sample_count++;
	if (trace.frame_count == UNKNOWN_JAVA || trace.frame_count == NOT_WALKABLE_JAVA)
		failed_pcs[failed_count++ % FAILED_PCS_MAX] = pc_of(context);
	errno = saved_errno;
}

// AsyncGetCallTrace() reports only the methods that have been given an id.
static void JNICALL on_class_prepare(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass loaded)
{
	(void)env, (void)thread;
	jint count;
	jmethodID *methods;
	if ((*jvmti)->GetClassMethods(jvmti, loaded, &count, &methods) == JVMTI_ERROR_NONE)
		(*jvmti)->Deallocate(jvmti, (unsigned char *)methods);
}

// It also refuses to walk unless this event is on.
static void JNICALL on_class_load(jvmtiEnv *jvmti, JNIEnv *env, jthread thread, jclass loaded)
{
	(void)jvmti, (void)env, (void)thread, (void)loaded;
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *env, jthread thread)
{
	(void)jvmti, (void)thread;
	thread_env = env;
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *env, jthread thread)
{
	(void)jvmti, (void)env, (void)thread;
	thread_env = NULL;
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
	(void)jvmti;
	dprintf(map_fd, "%lx %x %s\n", (unsigned long)code, (unsigned)size, name);
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
			      jint map_size, const jvmtiAddrLocationMap *map, const void *details)
{
	(void)map_size, (void)map, (void)details;
	char *name = NULL, *type = NULL, whole[1024];
	jclass holder;
	if ((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL) == JVMTI_ERROR_NONE &&
	    (*jvmti)->GetMethodDeclaringClass(jvmti, method, &holder) == JVMTI_ERROR_NONE &&
	    (*jvmti)->GetClassSignature(jvmti, holder, &type, NULL) == JVMTI_ERROR_NONE) {
		// The type is as in "Ljava/lang/String;". A lambda's has its address after a dot.
		snprintf(whole, sizeof(whole), "%.*s.%s", (int)strcspn(type + 1, ".;"), type + 1,
			 name);
		for (char *slash = whole; (slash = strchr(slash, '/'));)
			*slash = '.';
		on_stub(jvmti, whole, code, size);
	}
	(*jvmti)->Deallocate(jvmti, (unsigned char *)name);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)type);
}

static void JNICALL on_init(jvmtiEnv *jvmti, JNIEnv *env, jthread thread)
{
	jint count = 0;
	jclass *classes = NULL;
	(*jvmti)->GetLoadedClasses(jvmti, &count, &classes);
	for (jint i = 0; i < count; i++)
		on_class_prepare(jvmti, env, thread, classes[i]);
	(*jvmti)->Deallocate(jvmti, (unsigned char *)classes);
	(*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
	thread_env = env;
	struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
	sigaction(SIGPROF, &action, NULL);
	struct timeval period = {0, hz > 1 ? 1000000 / hz : 0};
	setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}

static int compare_pcs(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(uintptr_t));
}

static void JNICALL on_death(jvmtiEnv *jvmti, JNIEnv *env)
{
	(void)jvmti, (void)env;
	signal(SIGPROF, SIG_IGN);
	unsigned count = failed_count < FAILED_PCS_MAX ? failed_count : FAILED_PCS_MAX,
		 distinct = 0;
	qsort(failed_pcs, count, sizeof(*failed_pcs), compare_pcs);
	for (unsigned i = 0; i < count; i++)
		distinct += !i || failed_pcs[i] != failed_pcs[i - 1];
	fprintf(stderr, "agent: %u samples, %u with no stack in Java code, at %u instructions\n",
		sample_count, failed_count, distinct);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	(void)reserved;
	static const jvmtiEvent events[] = {
		JVMTI_EVENT_VM_INIT,
		JVMTI_EVENT_VM_DEATH,
		JVMTI_EVENT_THREAD_START,
		JVMTI_EVENT_THREAD_END,
		JVMTI_EVENT_CLASS_LOAD,
		JVMTI_EVENT_CLASS_PREPARE,
		JVMTI_EVENT_COMPILED_METHOD_LOAD,
		JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
	};
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	map_fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0644);
	hz = options && *options ? strtol(options, NULL, 10) : DEFAULT_HZ;
	*(void **)&async_get_call_trace = dlsym(RTLD_DEFAULT, "AsyncGetCallTrace");
	jvmtiEnv *jvmti;
	if (map_fd < 0 || !async_get_call_trace ||
	    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK) {
		fprintf(stderr, "agent: this needs HotSpot, and must be able to write %s\n", path);
		return JNI_ERR;
	}
	jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
	jvmtiEventCallbacks callbacks = {
		.VMInit = on_init,
		.VMDeath = on_death,
		.ThreadStart = on_thread_start,
		.ThreadEnd = on_thread_end,
		.ClassLoad = on_class_load,
		.ClassPrepare = on_class_prepare,
		.CompiledMethodLoad = on_method,
		.DynamicCodeGenerated = on_stub,
	};
	(*jvmti)->AddCapabilities(jvmti, &capabilities);
	(*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	return JNI_OK;
}
