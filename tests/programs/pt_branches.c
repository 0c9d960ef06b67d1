/* pt_branches PACKETS CODE: prints the branches that libipt finds in exported files. */
#include <stdio.h>

#ifdef __x86_64__

#include <elf.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdlib.h>

static uint8_t packets[1 << 22];

static void load_code(struct pt_image *image, const char *path)
{
	FILE *file = fopen(path, "rb");
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	if (!file || fread(&header, sizeof(header), 1, file) != 1 ||
	    fseek(file, (long)header.e_phoff, SEEK_SET) != 0)
		exit(2);
	for (int i = 0; i < header.e_phnum; i++)
		if (fread(&segment, sizeof(segment), 1, file) != 1 ||
		    pt_image_add_file(image, path, segment.p_offset, segment.p_filesz, NULL,
				      segment.p_vaddr) < 0)
			exit(2);
	fclose(file);
}

static void arrive(struct pt_insn *last, uint64_t addr)
{
	int falls = last->iclass == ptic_cond_jump && addr == last->ip + last->size;
	if (!falls && (last->iclass == ptic_call || last->iclass == ptic_return ||
		       last->iclass == ptic_jump || last->iclass == ptic_cond_jump))
		printf("0x%" PRIx64 " => 0x%" PRIx64 "\n", last->ip, addr);
	last->iclass = ptic_other;
}

int main(int argc, char **argv)
{
	FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
	if (!file)
		return 2;
	struct pt_config config;
	pt_config_init(&config);
	config.begin = packets;
	config.end = packets + fread(packets, 1, sizeof(packets), file);
	fclose(file);
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	if (!decoder)
		return 1;
	load_code(pt_insn_get_image(decoder), argv[2]);
	struct pt_insn last = {0};
	int status = pt_insn_sync_forward(decoder);
	while (status >= 0) {
		struct pt_event event;
		struct pt_insn next;
		if (!(status & pts_event_pending)) {
			if ((status = pt_insn_next(decoder, &next, sizeof(next))) < 0)
				break;
			arrive(&last, next.ip);
			last = next;
		} else if ((status = pt_insn_event(decoder, &event, sizeof(event))) < 0) {
			break;
		} else if (event.type == ptev_overflow && getenv("STOP_AT_OVERFLOW")) {
			return 0;
		} else if (event.type == ptev_async_disabled) {
			arrive(&last, event.variant.async_disabled.at);
		} else if (event.type == ptev_disabled || event.type == ptev_overflow) {
			last.iclass = ptic_other;
		}
	}
	pt_insn_free_decoder(decoder);
	if (status != -pte_eos)
		fprintf(stderr, "%s\n", pt_errstr(pt_errcode(status)));
	return status != -pte_eos;
}

#else

int main(void)
{
	fputs("libipt is only for x86\n", stderr);
	return 2;
}

#endif
