/** Which classes of plausible edit a campaign may make: the value of --mutations. */
#pragma once

#include "core/edit.h"

/** Bit N turns off the class 'A' + N, so 0 allows all. The classes of a trace cannot be off. */
static inline bool uwf_class_is_off(uint32_t off_classes, uint8_t class)
{
	return class >= 'A' && class <= 'Z' && off_classes >> (class - 'A') & 1;
}

/** @text has commas between its names. NAME turns off all that are not named, no-NAME only one. */
UWF_CHECKED struct uwf_error *uwf_classes_parse(const char *text, uint32_t *off_classes_out);
